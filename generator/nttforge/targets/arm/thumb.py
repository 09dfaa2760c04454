"""What every Thumb file and function starts with."""

from nttforge.ir.machine import Assembly

LITTLE_ENDIAN = "!defined(__ARM_BIG_ENDIAN)"  # two entries are often read as one word
UNIFIED_THUMB = (".syntax unified", ".thumb", ".cfi_sections .debug_frame")

# clang defines the first macro even for cores on which the encoding is no hint, or means nothing.
_IF_PROTECTED = (
    "#if defined(__ARM_FEATURE_BTI_DEFAULT) && defined(__thumb2__) && __ARM_ARCH_PROFILE == 'M'"
)
BTI_ATTRIBUTES = (
    _IF_PROTECTED,
    ".eabi_attribute 52, 1 @ Tag_BTI_extension: in the hint space",
    ".eabi_attribute 74, 1 @ Tag_BTI_use",
    "#endif",
)
# GNU as knows the mnemonic only on some cores. Four bytes keep the alignment of all that follows.
LANDING_PAD = (Assembly(_IF_PROTECTED), Assembly(".inst.w 0xf3af800f", "bti"), Assembly("#endif"))
