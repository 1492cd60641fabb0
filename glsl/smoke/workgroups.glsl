// A dispatch may be too long for one row of workgroups. The last row is then padded.
#ifndef SMOKE_WORKGROUPS
#define SMOKE_WORKGROUPS

uint workgroup_index() {
    return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
}

#endif
