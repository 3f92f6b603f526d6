// A histogram of GN_COUNTS slots, counted in the workgroup's memory and merged once at the end.

shared uint gn_counts[GN_COUNTS];

void gn_counts_begin()
{
    for (uint slot = gn_lane; slot < GN_COUNTS; slot += GN_GROUP_SIZE)
        gn_counts[slot] = 0;
    barrier();
}

void gn_count(uint slot)
{
    atomicAdd(gn_counts[slot], 1);
}

// Adds the slots that were used to the words of a binding, from word `first` on.
#define GN_COUNTS_MERGE(name, first)                                                               \
    barrier();                                                                                     \
    for (uint slot = gn_lane; slot < GN_COUNTS; slot += GN_GROUP_SIZE)                             \
        if (gn_counts[slot] != 0)                                                                  \
            atomicAdd(GN_WORD(name, (first) + slot), gn_counts[slot])
