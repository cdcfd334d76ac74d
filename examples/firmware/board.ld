MEMORY {
    CODE (rx) : ORIGIN = 0x00000000, LENGTH = 256K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 64K
}

PHDRS {
    code PT_LOAD;
    data PT_LOAD;
}

ENTRY(on_reset)

SECTIONS {
    .text : {
        LONG(ORIGIN(RAM) + LENGTH(RAM)) /* the stack */
        KEEP(*(.vectors))
        *(.text* .rodata*)
    } > CODE :code
    .ARM.exidx : { *(.ARM.exidx*) } > CODE

    /* In no segment, so that a loader does not clear it either. It comes first, to stay in place
       when the firmware changes. */
    .noinit (NOLOAD) : { *(.noinit) } > RAM :NONE

    .data : { data_start = .; *(.data*) data_end = .; } > RAM AT > CODE :data
    data_image = LOADADDR(.data);
    .bss (NOLOAD) : { bss_start = .; *(.bss* COMMON) bss_end = .; } > RAM :NONE
}
