# Turns GNU Unifont's unifont.hex into the table that font.h declares.
BEGIN {
  FS = ":"
  print "#include \"display/font.h\""
  print "const AcGlyph ac_glyphs[] = {"
}
length($1) == 4 {
  rows = $2
  gsub(/../, "\\x&", rows)
  print "{0x" $1 "," (length($2) / 4) ",\"" rows "\"},"
}
END {
  print "};"
  print "const size_t ac_glyph_count = sizeof ac_glyphs / sizeof ac_glyphs[0];"
}
