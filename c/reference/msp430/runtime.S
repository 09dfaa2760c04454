/* What clang calls on an MSP430 with a hardware multiplier, and does not supply itself.
 *
 * Every symbol is weak, so a C library's own wins. Products take the same time for all operands,
 * and mask interrupts while they use the multiplier. Shifts take longer for a larger count.
 * Divisions and memcmp are NOT constant time. There is no 64-bit division and no floating point.
 *
 * The multiplier is at NTTFORGE_MULTIPLIER_BASE: by default where the chip has it, or at 0x130 if
 * the chip is unknown. A chip without one gets no products from here, so they must come from a
 * library, or the link fails.
 */
#include "find_multiplier.h"

#if defined(NTTFORGE_MULTIPLIER_BASE) && defined(NTTFORGE_CHIP_MULTIPLIER)
#if NTTFORGE_MULTIPLIER_BASE != NTTFORGE_CHIP_MULTIPLIER
#error "this chip has no multiplier at NTTFORGE_MULTIPLIER_BASE"
#endif
#elif defined(NTTFORGE_CHIP_MULTIPLIER)
#define NTTFORGE_MULTIPLIER_BASE NTTFORGE_CHIP_MULTIPLIER
#elif !defined(NTTFORGE_MULTIPLIER_BASE)
#define NTTFORGE_MULTIPLIER_BASE 0x130
#endif

#ifdef __clang__
    .section .note.GNU-stack,"",%progbits
#endif

.macro function name
    .section .text.\name,"ax",%progbits
    .balign 2
    .weak   \name
    .type   \name, %function
\name:
.endm

#if NTTFORGE_MULTIPLIER_BASE
    .set MPY, NTTFORGE_MULTIPLIER_BASE
    .set MAC, MPY + 4
    .set OP2, MPY + 8
    .set RESLO, MPY + 10
    .set RESHI, MPY + 12

/* Until "pop sr". */
.macro mask_interrupts
    push    sr
    dint
    nop
.endm

function __mspabi_mpyi              ; r12 *= r13
    mask_interrupts
    mov     r12, &MPY
    mov     r13, &OP2
    mov     &RESLO, r12
    pop     sr
    ret

function __mspabi_mpyl              ; r13:r12 *= r15:r14
    mask_interrupts
    mov     r12, &MPY
    mov     r14, &OP2
    mov     r12, &MAC
    mov     &RESLO, r12
    mov     &RESHI, &RESLO          ; the cross products are added to the upper half
    mov     r15, &OP2
    mov     r13, &MAC
    mov     r14, &OP2
    mov     &RESLO, r13
    pop     sr
    ret

/* Adds x times y to the words listed, lowest first. */
.macro add_product x, y, low, high, third
    mask_interrupts
    mov     \x, &MPY
    mov     \y, &OP2
    add     &RESLO, \low
    .ifnb \high
    addc    &RESHI, \high
    .endif
    .ifnb \third
    adc     \third
    .endif
    pop     sr
.endm

function __mspabi_mpyll             ; r15:r14:r13:r12 *= r11:r10:r9:r8
    .irp register, r4, r5, r6, r7
    push    \register
    clr     \register
    .endr
    add_product r8, r12, r4, r5
    add_product r8, r13, r5, r6, r7
    add_product r9, r12, r5, r6, r7
    add_product r8, r14, r6, r7
    add_product r9, r13, r6, r7
    add_product r10, r12, r6, r7
    add_product r8, r15, r7
    add_product r9, r14, r7
    add_product r10, r13, r7
    add_product r11, r12, r7
    mov     r4, r12
    mov     r5, r13
    mov     r6, r14
    mov     r7, r15
    .irp register, r7, r6, r5, r4
    pop     \register
    .endr
    ret
#endif

/* `first` starts each step of one bit, and `through` passes the carry along the other words. */
.macro shift name, count, first, through, words:vararg
function \name
    mov.b   \count, r11
    jmp     2f
1:  \first
    .irp register, \words
    \through \register
    .endr
2:  dec     r11
    jge     1b
    ret
.endm

shift __mspabi_slll, r14, clrc, rlc, r12, r13
shift __mspabi_srll, r14, clrc, rrc, r13, r12
shift __mspabi_sral, r14, "rra r13", rrc, r12
shift __ashldi3, 2(sp), clrc, rlc, r12, r13, r14, r15
shift __lshrdi3, 2(sp), clrc, rrc, r15, r14, r13, r12
shift __ashrdi3, 2(sp), "rra r15", rrc, r14, r13, r12

function nttforge_divide            ; r13:r12 /= r15:r14, unsigned; the remainder is in r15:r14
    push    r10
    push    r9
    mov     r14, r10
    mov     r15, r11
    clr     r14
    clr     r15
    mov     #32, r9
1:  rla     r12
    rlc     r13
    rlc     r14
    rlc     r15
    jc      2f
    cmp     r11, r15
    jlo     3f
    jne     2f
    cmp     r10, r14
    jlo     3f
2:  sub     r10, r14
    subc    r11, r15
    inc     r12
3:  dec     r9
    jne     1b
    pop     r9
    pop     r10
    ret

.macro negate_if_negative sign, low, high
    tst     \sign
    jge     1f
    inv     \low
    inv     \high
    inc     \low
    adc     \high
1:
.endm

function nttforge_divide_signed     ; likewise, towards zero
    push    r13
    xor     r13, r15
    push    r15
    xor     r13, r15
    negate_if_negative r13, r12, r13
    negate_if_negative r15, r14, r15
    call    #nttforge_divide
    pop     r11
    negate_if_negative r11, r12, r13
    pop     r11
    negate_if_negative r11, r14, r15
    ret

.macro zero_extend low, high
    clr     \high
.endm

.macro sign_extend low, high
    cmp     #0x8000, \low
    subc    \high, \high
    inv     \high
.endm

/* With `extend`, the operands are the single words r12 and r13. */
.macro division name, divide, remainder, extend
function \name
    .ifnb \extend
    mov     r13, r14
    \extend r12, r13
    \extend r14, r15
    .endif
    call    #\divide
    .if \remainder
    mov     r14, r12
    mov     r15, r13
    .endif
    ret
.endm

division __mspabi_divul, nttforge_divide, 0
division __mspabi_remul, nttforge_divide, 1
division __mspabi_divli, nttforge_divide_signed, 0
division __mspabi_remli, nttforge_divide_signed, 1
division __mspabi_divu, nttforge_divide, 0, zero_extend
division __mspabi_remu, nttforge_divide, 1, zero_extend
division __mspabi_divi, nttforge_divide_signed, 0, sign_extend
division __mspabi_remi, nttforge_divide_signed, 1, sign_extend

/* Runs `body` with r15 at each of the r14 bytes from r12. */
.macro each_byte body:vararg
    mov     r12, r15
    add     r12, r14
    jmp     2f
1:  \body
    inc     r15
2:  cmp     r14, r15
    jne     1b
    ret
.endm

.macro copy_byte
    mov.b   @r13+, r11
    mov.b   r11, 0(r15)
.endm

function memcpy
    each_byte copy_byte

function memset
    each_byte mov.b r13, 0(r15)

function memmove
    cmp     r12, r13
    jlo     3f
    each_byte copy_byte
3:  add     r14, r13                ; the source lies lower, so go backwards
    add     r12, r14
    jmp     5f
4:  dec     r13
    dec     r14
    mov.b   @r13, 0(r14)
5:  cmp     r12, r14
    jne     4b
    ret

function memcmp
    mov     r12, r15
    add     r12, r14
    clr     r12
1:  cmp     r14, r15
    jeq     2f
    mov.b   @r15+, r12
    mov.b   @r13+, r11
    sub     r11, r12
    jeq     1b
2:  ret
