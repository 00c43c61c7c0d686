/* Code to copy and call: a function that counts its argument down to zero. */
#pragma once

#ifdef __x86_64__
/* 1: dec %rdi; jnz 1b; ret */
static const unsigned char countdown[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#else
/* 1: subs x0, x0, #1; b.ne 1b; ret */
static const unsigned countdown[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#endif
