// A texel of a shadow tile says how light dwindles with depth: partial cover takes a share of it
// evenly between two depths, and a wall takes the rest.
#ifndef RENDER_SHADOW_TEXEL
#define RENDER_SHADOW_TEXEL

const float NO_BLOCKER = 1e30;

// `leafy` says whether the cover and the wall are cubes of foliage. It is kept in two signs.
vec4 shadow_texel(float cover_start, float cover_end, float cover, float wall, bvec2 leafy) {
    vec2 sizes = max(vec2(cover, cover_end - cover_start), 1e-20);
    return vec4(cover_start, mix(sizes, -sizes, leafy), wall);
}

// The share of light that reaches a point. `solid` and `foliage` say how it meets each kind of
// blocker: at which depth, and how thick the blocker is taken to be.
float light_through(vec4 texel, vec2 solid, vec2 foliage) {
    vec2 at_cover = texel.y < 0.0 ? foliage : solid, at_wall = texel.z < 0.0 ? foliage : solid;
    float into_cover = clamp((at_cover.x - texel.x) / (abs(texel.z) + at_cover.y), 0.0, 1.0);
    float into_wall = clamp((at_wall.x - texel.w) / at_wall.y, 0.0, 1.0);
    return (1.0 - abs(texel.y) * into_cover) * (1.0 - into_wall);
}

#endif
