/* The standard library's one constructor only notes a program's arguments. Analysis follows no build that has one. */
SECTIONS {
  /DISCARD/ : { *(.init_array .init_array.* .debug_*) }
}
