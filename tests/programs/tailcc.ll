; Guaranteed tail calls between functions with few and with many stack arguments. C cannot ask
; for `tailcc`. Without tail calls, this many rounds would overflow the stack.

@state = global i64 1
@format = constant [9 x i8] c"ok %llx\0A\00"

declare i32 @printf(ptr, ...)

define i64 @next() noinline {
  %old = load volatile i64, ptr @state
  %scaled = mul i64 %old, 6364136223846793005
  %new = add i64 %scaled, 1
  store volatile i64 %new, ptr @state
  ret i64 %new
}

define tailcc i64 @narrow(i64 %rounds, i64 %sum) noinline {
  %done = icmp eq i64 %rounds, 0
  br i1 %done, label %end, label %more
end:
  ret i64 %sum
more:
  %v0 = call i64 @next()
  %v1 = call i64 @next()
  %v2 = call i64 @next()
  %v3 = call i64 @next()
  %v4 = call i64 @next()
  %v5 = call i64 @next()
  %v6 = call i64 @next()
  %v7 = call i64 @next()
  %v8 = call i64 @next()
  %v9 = call i64 @next()
  %v10 = call i64 @next()
  %v11 = call i64 @next()
  %v12 = call i64 @next()
  %v13 = call i64 @next()
  %v14 = call i64 @next()
  %v15 = call i64 @next()
  %v16 = call i64 @next()
  %v17 = call i64 @next()
  %v18 = call i64 @next()
  %v19 = call i64 @next()
  %result = tail call tailcc i64 @wide(i64 %rounds, i64 %sum,
      i64 %v0, i64 %v1, i64 %v2, i64 %v3, i64 %v4, i64 %v5, i64 %v6, i64 %v7, i64 %v8, i64 %v9,
      i64 %v10, i64 %v11, i64 %v12, i64 %v13, i64 %v14, i64 %v15, i64 %v16, i64 %v17, i64 %v18, i64 %v19)
  ret i64 %result
}

define tailcc i64 @wide(i64 %rounds, i64 %sum,
      i64 %v0, i64 %v1, i64 %v2, i64 %v3, i64 %v4, i64 %v5, i64 %v6, i64 %v7, i64 %v8, i64 %v9,
      i64 %v10, i64 %v11, i64 %v12, i64 %v13, i64 %v14, i64 %v15, i64 %v16, i64 %v17, i64 %v18, i64 %v19) noinline {
  %salt = call i64 @next()
  %s0 = add i64 %sum, %salt
  %s1 = xor i64 %s0, %v0
  %s2 = sub i64 %s1, %v1
  %s3 = xor i64 %s2, %v2
  %s4 = sub i64 %s3, %v3
  %s5 = xor i64 %s4, %v4
  %s6 = sub i64 %s5, %v5
  %s7 = xor i64 %s6, %v6
  %s8 = sub i64 %s7, %v7
  %s9 = xor i64 %s8, %v8
  %s10 = sub i64 %s9, %v9
  %s11 = xor i64 %s10, %v10
  %s12 = sub i64 %s11, %v11
  %s13 = xor i64 %s12, %v12
  %s14 = sub i64 %s13, %v13
  %s15 = xor i64 %s14, %v14
  %s16 = sub i64 %s15, %v15
  %s17 = xor i64 %s16, %v16
  %s18 = sub i64 %s17, %v17
  %s19 = xor i64 %s18, %v18
  %s20 = sub i64 %s19, %v19
  %left = sub i64 %rounds, 1
  %result = tail call tailcc i64 @narrow(i64 %left, i64 %s20)
  ret i64 %result
}

define i32 @main() {
  %sum = call tailcc i64 @narrow(i64 100000, i64 0)
  call i32 (ptr, ...) @printf(ptr @format, i64 %sum)
  %wrong = icmp ne i64 %sum, 2958316302928759792
  %status = zext i1 %wrong to i32
  ret i32 %status
}
