; Whether any element equals its index: the comparison and the reduction are vectors of i1.
target triple = "aarch64"

define i1 @neon(i32 %count, ptr %data) "target-features"="+neon" {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %found = phi i1 [ false, %entry ], [ %any, %loop ]
  %address = getelementptr inbounds i32, ptr %data, i32 %index
  %element = load i32, ptr %address
  %equal = icmp eq i32 %element, %index
  %any = or i1 %equal, %found
  %next = add nuw i32 %index, 1
  %done = icmp eq i32 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  ret i1 %any
}

define i1 @sve(i32 %count, ptr %data) vscale_range(2,2) "target-features"="+sve" {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %found = phi i1 [ false, %entry ], [ %any, %loop ]
  %address = getelementptr inbounds i32, ptr %data, i32 %index
  %element = load i32, ptr %address
  %equal = icmp eq i32 %element, %index
  %any = or i1 %equal, %found
  %next = add nuw i32 %index, 1
  %done = icmp eq i32 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  ret i1 %any
}
