// Finds the pages of a streamed hierarchy, and tells the host which ones are wanted.
//
// A missing page never leaves a hole. Coarser clusters stand in for finer ones, coarser cubes and
// mip levels likewise, and cubes for clusters that nothing coarser replaces.
#ifndef OCTREE_PAGES
#define OCTREE_PAGES

#include "octree/view.glsl"

// For each page: its address in the pool, or its slot in an atlas plus one, or 0 if it is missing.
uniform usamplerBuffer page_table;
// The bits of a float for each page: about how many pixels wide the error would be without it.
layout(scalar) buffer PageRequests { uint page_requests[]; };
// Whether this view has missed a page. Draws read its counters, so they cannot write it there.
layout(scalar) writeonly buffer Lacks { uint lacked_pages; };

// The urgency of the cubes and texels that a pixel asks for.
const float PIXEL_URGENCY = 2.0;

uint bounded_page(uint page) {
    return min(page, uint(textureSize(page_table)) - 1u);
}

uint find_page(uint page) {
    return texelFetch(page_table, int(bounded_page(page))).x;
}

// `entry` is what `find_page` gave.
void request_page(uint page, uint entry, float urgency) {
    uint index = bounded_page(page), bits = floatBitsToUint(urgency > 1.0 ? min(urgency, 1e6) : 1.0);
    if (page_requests[index] < bits) atomicMax(page_requests[index], bits);
    if (entry == 0u) lacked_pages = 1;
}

// The page that holds an address in a prototype's bulk, and the address within that.
uint page_of(uint first_page, uint address) {
    return first_page + ((address & ~ROOT_CLUSTER) >> PAGE_OFFSET_BITS);
}

uint offset_in_page(uint address) {
    return address & (1u << PAGE_OFFSET_BITS) - 1u;
}

#endif
