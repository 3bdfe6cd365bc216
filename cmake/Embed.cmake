# ingot_embed(OUTPUT SYMBOL NAME FILE [NAME FILE]...) writes a source file that holds the files' bytes, as
# `extern "C" const struct { const char *name, *begin, *end; } SYMBOL[]`, ended by a null name.
function(ingot_embed output symbol)
  set(data "")
  set(table "")
  set(files "")
  set(index 0)
  while(ARGN)
    list(POP_FRONT ARGN name path)
    list(APPEND files "${path}")
    string(APPEND data ".balign 8\n.Lbegin${index}: .incbin \"${path}\"\n.Lend${index}:\n.Lname${index}: .asciz \"${name}\"\n")
    string(APPEND table ".quad .Lname${index}, .Lbegin${index}, .Lend${index}\n")
    math(EXPR index "${index} + 1")
  endwhile()
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
asm(R"embedded(
.pushsection .rodata
@data@.popsection
.pushsection .data.rel.ro, "aw"
.balign 8
.globl @symbol@
@symbol@:
@table@.quad 0, 0, 0
.popsection
)embedded");
]])
  set_source_files_properties("${output}" PROPERTIES OBJECT_DEPENDS "${files}")
endfunction()
