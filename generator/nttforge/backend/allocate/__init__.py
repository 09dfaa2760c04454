"""Register allocation: by furthest next use within a block, and by search across a loop.

A *place* is a register or a spill slot. A *work* register can be computed in, and a *parking*
register can do little but hold a value. A value's *home* is its place between two turns of a loop.
"""
