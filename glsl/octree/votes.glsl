// Decisions that a workgroup of 64 takes together, whatever the size of its subgroups. Every
// invocation must make every call. Each is also a barrier.
#ifndef OCTREE_VOTES
#define OCTREE_VOTES

// Three pairs, used in turn, so that one is cleared while another is filled and a third still read.
shared uint votes[6];
uint vote_turn = 0;

void begin_votes() {
    if (gl_LocalInvocationIndex < 2) votes[gl_LocalInvocationIndex] = 0;
    barrier();
}

// Returns the pair that now holds the result.
uint close_vote() {
    uint turn = vote_turn;
    vote_turn = turn == 4 ? 0 : turn + 2;
    if (gl_LocalInvocationIndex < 2) votes[vote_turn + gl_LocalInvocationIndex] = 0;
    barrier();
    return turn;
}

uint vote_greatest(uint value) {
    if (value != 0u) atomicMax(votes[vote_turn], value);
    return votes[close_vote()];
}

uint vote_least(uint value) {
    return ~vote_greatest(~value);
}

// A set of invocations that holds one.
uvec2 lane_bit(uint lane) {
    return uvec2(lane < 32, lane >= 32) << (lane & 31u);
}

// The invocations that say yes.
uvec2 vote_ballot(bool yes) {
    if (yes) atomicOr(votes[vote_turn + gl_LocalInvocationIndex / 32], 1u << gl_LocalInvocationIndex % 32);
    uint turn = close_vote();
    return uvec2(votes[turn], votes[turn + 1]);
}

uint count_lanes(uvec2 lanes) {
    return bitCount(lanes.x) + bitCount(lanes.y);
}

// How many of a set come before this invocation.
uint rank_among(uvec2 lanes) {
    uvec2 own = lane_bit(gl_LocalInvocationIndex);
    return count_lanes(lanes & own - uvec2(1, own.y != 0u));
}

#endif
