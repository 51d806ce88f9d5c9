# Turns the IR of `polyopt --emit kernels` into host IR that calls the checker; see checker.h.
#
# An address is always a `getelementptr` on an array, a stack buffer or the shared variable. That instruction is
# dropped, and the load or store asks the checker for the place. So any other use of an address fails to compile.

function captured(before, after,    text) {
  text = $0
  sub("^" before, "", text)
  sub(after "$", "", text)
  return text
}

function access(type, is_store,    pointer, align, size, common) {
  pointer = captured(".*, ptr ", ", align .*")
  align = captured(".*, align ", "(,.*)?") + 0
  if (pointer == "%errors")
    return print_call("checker_error_flag(ptr %errors)")
  size = "ptrtoint (ptr getelementptr (" type ", ptr null, i32 1) to i64)"
  common = "i64 " offset[pointer] ", i64 " size ", i64 " align ", i32 " is_store ", i32 " NR
  if (base[pointer] ~ /^%stack/)
    return print_call("checker_stack(ptr " base[pointer] ", i64 " stack_bytes[base[pointer]] ", " common ")")
  if (!smallest || align < smallest)
    smallest = align
  if (base[pointer] ~ /^@/)
    return print_call("checker_shared(" bounds[pointer] ", " common ")")
  return print_call("checker_global(ptr " base[pointer] ", " common ")")
}

function print_call(call) {
  print "  %place" NR " = call ptr @" call
  return "ptr %place" NR ", align 1"
}

function begin_kernel(    count, arguments, arrays, n, words, last) {
  kernel = captured(".*void @", "\\(.*")
  count = split(captured("[^(]*\\(", "\\).*"), arguments, ", ")
  for (n = 1; n <= count; n++)
    arrays += arguments[n] ~ /^ptr/
  printf "@%s = constant {i64, i64, i64, i64, ptr} {i64 %d, i64 %d, i64 %d, i64 %d, ptr @%s.code}\n", kernel, count,
    arrays, captured(".*reqntid\"=\"", "\".*"), shared_bytes["@" kernel ".shared"], kernel
  print "define internal void @" kernel ".code(ptr %arguments) {"
  for (n = 1; n <= count; n++) {
    last = split(arguments[n], words, " ")
    print "  %argument" n " = getelementptr i64, ptr %arguments, i64 " n - 1
    print "  " words[last] " = load " words[1] ", ptr %argument" n
  }
  print "  br label %entry"
}

{ gsub(/,? addrspace\([0-9]\)/, "") }
/^target |^!|^declare .*@llvm\.nvvm\./ { next }
/^@.* global \[/ { shared_bytes[$1] = captured(".*\\[", " x .*"); next }
/^define / { begin_kernel(); next }
/ = alloca / {
  stack_bytes[$1] = captured(".*\\[", " x .*")
  print
  print "  call void @checker_poison(ptr " $1 ", i64 " stack_bytes[$1] ")"
  next
}
/ = getelementptr i8, / {
  base[$1] = captured(".*, ptr ", ",.*")
  offset[$1] = captured(".*, i64 ", "( ;.*)?")
  if (/; within /)
    bounds[$1] = "i64 " $NF ", i64 " $(NF - 3)
  next
}
/ = load / {
  type = captured(".* = load ", ", ptr .*")
  place = access(type, 0)
  print "  " $1 " = load " type ", " place
  next
}
/^  store / {
  place = access(captured("  store ", " [^ ]*, ptr .*"), 1)
  print captured("", ", ptr .*") ", " place
  next
}
/@llvm\.nvvm\.barrier\./ { print "  call void @checker_barrier(i32 " NR ")"; next }
{
  sub(/@llvm\.nvvm\.read\.ptx\.sreg\.tid\.x/, "@checker_thread")
  if (sub(/@llvm\.nvvm\.read\.ptx\.sreg\.ctaid\./, "@checker_block"))
    sub(/[xyz]\(\)$/, "(i32 " index("xyz", substr($0, length($0) - 2, 1)) - 1 ")")
  sub(/, !llvm\.loop .*/, "")
  print
}

END {
  print "@checker_smallest_access = constant i64 " (smallest ? smallest : 1)
  print "declare i32 @checker_thread()"
  print "declare i32 @checker_block(i32)"
  print "declare void @checker_barrier(i32)"
  print "declare void @checker_poison(ptr, i64)"
  print "declare ptr @checker_error_flag(ptr)"
  print "declare ptr @checker_global(ptr, i64, i64, i64, i32, i32)"
  print "declare ptr @checker_shared(i64, i64, i64, i64, i64, i32, i32)"
  print "declare ptr @checker_stack(ptr, i64, i64, i64, i64, i32, i32)"
}
