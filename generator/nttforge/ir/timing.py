"""The constants of the generator's estimates. They guide choices, and are never reported."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Timing:
    """In cycles, unless a name says bytes. What one instruction costs is in its `Form`."""

    branch: int  # one that is taken
    wait_states: int = 0  # for each word of code

    # Estimates of allocated code.
    load_after_load: int = 0  # added to the second one's own cycles
    load_after_store: int = 0
    loop_branch_bytes: int = 4

    # Estimates before allocation, when a load's neighbours are not known.
    mean_load_saving: float = 0
    loop_test: int = 2  # in each turn, beside the branch
    loop_setup: int = 2
    loop_bytes: int = 24  # to set up, test and branch
    twiddle_load: float = 2
    twiddle_load_bytes: int = 4
    twiddle_entry_bytes: int = 4  # in its table
    twiddle_derivation: int = 8
    twiddle_derivation_bytes: int = 24

    # The planner's first guess, before loops are chosen.
    guessed_twiddle_load: float = 2
    guessed_loop_bytes: int = 40
    guessed_spill: float = 1.5
    guessed_reload: int = 2
    guessed_unpark: int = 1
    guessed_move_bytes: int = 2
    guessed_near_step: int = 1  # of a pointer, by less than `near_step_reach` bytes
    guessed_far_step: float = 1.7
    near_step_reach: int = 256

    # The addressing pass, in tenths of a cycle. A step too far for an immediate also ties up a
    # register, and less so if it goes between two windows, since those distances recur.
    near_step_tenths: int = 10
    window_step_tenths: int = 14
    far_step_tenths: int = 19
    merged_access_tenths: int = -6

    @property
    def overlaps_loads(self) -> bool:
        """Whether a load is cheaper straight after another."""
        return self.load_after_load < 0

    def with_overlapping_loads(self) -> "Timing":
        """For a core on which a load of two cycles takes one after a load."""
        return replace(
            self,
            load_after_load=-1,
            load_after_store=1,
            mean_load_saving=0.75,
            twiddle_load=1.25,
            guessed_twiddle_load=1.4,
        )
