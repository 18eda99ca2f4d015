/* Given beside image.ld. It starts every function a whole number of cache lines from every other. Without it, an edit
 * to the length of one would move the rest within their lines, which has been worth 0.6%. */
OVERWRITE_SECTIONS {
  .text : SUBALIGN(64) { *(.text .text.*) }
}
