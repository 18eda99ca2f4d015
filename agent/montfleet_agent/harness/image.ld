/* Links a native build as a flat image that an executor can place at any address.
 * The file holds nothing but what runs, so equal machine code gives an equal hash. */
ENTRY(mf_entry)
SECTIONS {
  .header 0 : { /* struct image_header in executor.c */
    LONG(ABSOLUTE(mf_entry))
    LONG(MAX(MAX(ALIGNOF(.text), ALIGNOF(.rodata)), MAX(ALIGNOF(.data), ALIGNOF(.bss))))
    LONG(ADDR(.text)) LONG(SIZEOF(.text))
    LONG(ABSOLUTE(relocations_start)) LONG(ABSOLUTE(code_end))
    LONG(ADDR(.data)) LONG(LOADADDR(.data)) LONG(SIZEOF(.data))
    LONG(ADDR(.bss) + SIZEOF(.bss))
  }
  .text : { *(.text .text.*) }
  .rodata : { *(.rodata .rodata.*) }
  . = ALIGN(8);
  relocations_start = .;
  .rela.dyn : { *(.rela.dyn) }
  .rel.dyn : { *(.rel.dyn) }
  code_end = .;

  /* A gap of the largest page size: wherever the image lands, data shares no page with code. */
  .data ALIGN(. + 64K, 4K) : AT(code_end) {
    mf_constructors = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) KEEP(*(.init_array))
    mf_constructors_end = .;
    *(.data .data.* .got .got.plt) LONG(0)
  }
  .bss (NOLOAD) : { *(.bss .bss.* COMMON) . += 4; }
  /DISCARD/ : { *(.dynamic .dynsym .dynstr .hash .gnu.hash .interp .eh_frame* .ARM.ex* .note* .comment) }
}
