// A texel of a shadow tile says how light dwindles with depth: partial cover takes a share of it
// evenly between two depths, and a wall takes the rest.
#ifndef APP_SHADOW_TEXEL
#define APP_SHADOW_TEXEL

const float NO_BLOCKER = 1e30;

vec4 shadow_texel(float cover_start, float cover_end, float cover, float wall) {
    return vec4(cover_start, cover_end - cover_start, cover, wall);
}

// The share of light that reaches `depth`. Each blocker is taken to be `thickness` deep.
float light_through(vec4 texel, float depth, float thickness) {
    float into_cover = clamp((depth - texel.x) / (texel.y + thickness), 0.0, 1.0);
    float into_wall = clamp((depth - texel.w) / thickness, 0.0, 1.0);
    return (1.0 - texel.z * into_cover) * (1.0 - into_wall);
}

#endif
