; ModuleID = 'lu.c'
source_filename = "lu.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@matrix = internal global [1000 x [1000 x double]] zeroinitializer, align 16
@.str = private unnamed_addr constant [16 x i8] c"checksum %.17g\0A\00", align 1

; Function Attrs: nofree noinline norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @kernel_lu(i32 noundef %0, ptr noundef captures(none) %1) local_unnamed_addr #0 {
  %3 = icmp sgt i32 %0, 0
  br i1 %3, label %4, label %13

4:                                                ; preds = %2
  %5 = zext nneg i32 %0 to i64
  %6 = zext nneg i32 %0 to i64
  br label %7

7:                                                ; preds = %4, %50
  %8 = phi i64 [ 0, %4 ], [ %51, %50 ]
  %9 = icmp eq i64 %8, 0
  br i1 %9, label %14, label %10

10:                                               ; preds = %7
  %11 = getelementptr inbounds nuw [1000 x double], ptr %1, i64 %8
  %12 = getelementptr inbounds nuw [1000 x double], ptr %1, i64 %8
  br label %17

13:                                               ; preds = %50, %2
  ret void

14:                                               ; preds = %24, %7
  %15 = icmp eq i64 %8, 0
  %16 = getelementptr inbounds nuw [1000 x double], ptr %1, i64 %8
  br label %44

17:                                               ; preds = %10, %24
  %18 = phi i64 [ 0, %10 ], [ %31, %24 ]
  %19 = icmp eq i64 %18, 0
  br i1 %19, label %24, label %20

20:                                               ; preds = %17
  %21 = getelementptr inbounds nuw double, ptr %1, i64 %18
  %22 = getelementptr inbounds nuw double, ptr %11, i64 %18
  %23 = load double, ptr %22, align 8, !tbaa !8
  br label %33

24:                                               ; preds = %33, %17
  %25 = getelementptr inbounds nuw [1000 x double], ptr %1, i64 %18
  %26 = getelementptr inbounds nuw double, ptr %25, i64 %18
  %27 = load double, ptr %26, align 8, !tbaa !8
  %28 = getelementptr inbounds nuw double, ptr %12, i64 %18
  %29 = load double, ptr %28, align 8, !tbaa !8
  %30 = fdiv double %29, %27
  store double %30, ptr %28, align 8, !tbaa !8
  %31 = add nuw nsw i64 %18, 1
  %32 = icmp eq i64 %31, %8
  br i1 %32, label %14, label %17, !llvm.loop !10

33:                                               ; preds = %20, %33
  %34 = phi i64 [ 0, %20 ], [ %42, %33 ]
  %35 = phi double [ %23, %20 ], [ %41, %33 ]
  %36 = getelementptr inbounds nuw double, ptr %11, i64 %34
  %37 = load double, ptr %36, align 8, !tbaa !8
  %38 = getelementptr inbounds nuw [1000 x double], ptr %21, i64 %34
  %39 = load double, ptr %38, align 8, !tbaa !8
  %40 = fneg double %37
  %41 = tail call double @llvm.fmuladd.f64(double %40, double %39, double %35)
  store double %41, ptr %22, align 8, !tbaa !8
  %42 = add nuw nsw i64 %34, 1
  %43 = icmp eq i64 %42, %18
  br i1 %43, label %24, label %33, !llvm.loop !13

44:                                               ; preds = %14, %53
  %45 = phi i64 [ %8, %14 ], [ %54, %53 ]
  br i1 %15, label %53, label %46

46:                                               ; preds = %44
  %47 = getelementptr inbounds nuw double, ptr %1, i64 %45
  %48 = getelementptr inbounds nuw double, ptr %16, i64 %45
  %49 = load double, ptr %48, align 8, !tbaa !8
  br label %56

50:                                               ; preds = %53
  %51 = add nuw nsw i64 %8, 1
  %52 = icmp eq i64 %51, %5
  br i1 %52, label %13, label %7, !llvm.loop !14

53:                                               ; preds = %56, %44
  %54 = add nuw nsw i64 %45, 1
  %55 = icmp eq i64 %54, %6
  br i1 %55, label %50, label %44, !llvm.loop !15

56:                                               ; preds = %46, %56
  %57 = phi i64 [ 0, %46 ], [ %65, %56 ]
  %58 = phi double [ %49, %46 ], [ %64, %56 ]
  %59 = getelementptr inbounds nuw double, ptr %16, i64 %57
  %60 = load double, ptr %59, align 8, !tbaa !8
  %61 = getelementptr inbounds nuw [1000 x double], ptr %47, i64 %57
  %62 = load double, ptr %61, align 8, !tbaa !8
  %63 = fneg double %60
  %64 = tail call double @llvm.fmuladd.f64(double %63, double %62, double %58)
  store double %64, ptr %48, align 8, !tbaa !8
  %65 = add nuw nsw i64 %57, 1
  %66 = icmp eq i64 %65, %8
  br i1 %66, label %53, label %56, !llvm.loop !16
}

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.fmuladd.f64(double, double, double) #1

; Function Attrs: nofree nounwind uwtable
define dso_local noundef i32 @main() local_unnamed_addr #2 {
  br label %1

1:                                                ; preds = %0, %6
  %2 = phi i64 [ 0, %0 ], [ %11, %6 ]
  %3 = phi i32 [ 1, %0 ], [ %17, %6 ]
  %4 = getelementptr inbounds nuw [1000 x double], ptr @matrix, i64 %2
  br label %13

5:                                                ; preds = %6
  tail call void @kernel_lu(i32 noundef 1000, ptr noundef nonnull @matrix)
  br label %24

6:                                                ; preds = %13
  %7 = getelementptr inbounds nuw [1000 x double], ptr @matrix, i64 %2
  %8 = getelementptr inbounds nuw double, ptr %7, i64 %2
  %9 = load double, ptr %8, align 8, !tbaa !8
  %10 = fadd double %9, 1.000000e+03
  store double %10, ptr %8, align 8, !tbaa !8
  %11 = add nuw nsw i64 %2, 1
  %12 = icmp eq i64 %11, 1000
  br i1 %12, label %5, label %1, !llvm.loop !17

13:                                               ; preds = %1, %13
  %14 = phi i64 [ 0, %1 ], [ %22, %13 ]
  %15 = phi i32 [ %3, %1 ], [ %17, %13 ]
  %16 = mul i32 %15, 1664525
  %17 = add i32 %16, 1013904223
  %18 = uitofp i32 %17 to double
  %19 = fmul double %18, 0x3DF0000000000000
  %20 = fadd double %19, -5.000000e-01
  %21 = getelementptr inbounds nuw double, ptr %4, i64 %14
  store double %20, ptr %21, align 8, !tbaa !8
  %22 = add nuw nsw i64 %14, 1
  %23 = icmp eq i64 %22, 1000
  br i1 %23, label %6, label %13, !llvm.loop !18

24:                                               ; preds = %5, %30
  %25 = phi i64 [ 0, %5 ], [ %31, %30 ]
  %26 = phi double [ 0.000000e+00, %5 ], [ %38, %30 ]
  %27 = getelementptr inbounds nuw [1000 x double], ptr @matrix, i64 %25
  br label %33

28:                                               ; preds = %30
  %29 = tail call i32 (ptr, ...) @printf(ptr noundef nonnull dereferenceable(1) @.str, double noundef %38)
  ret i32 0

30:                                               ; preds = %33
  %31 = add nuw nsw i64 %25, 1
  %32 = icmp eq i64 %31, 1000
  br i1 %32, label %28, label %24, !llvm.loop !19

33:                                               ; preds = %24, %33
  %34 = phi i64 [ 0, %24 ], [ %39, %33 ]
  %35 = phi double [ %26, %24 ], [ %38, %33 ]
  %36 = getelementptr inbounds nuw double, ptr %27, i64 %34
  %37 = load double, ptr %36, align 8, !tbaa !8
  %38 = fadd double %35, %37
  %39 = add nuw nsw i64 %34, 1
  %40 = icmp eq i64 %39, 1000
  br i1 %40, label %30, label %33, !llvm.loop !20
}

; Function Attrs: nofree nounwind
declare noundef i32 @printf(ptr noundef readonly captures(none), ...) local_unnamed_addr #3

attributes #0 = { nofree noinline norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { nofree nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #3 = { nofree nounwind "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.module.flags = !{!0, !1, !2, !3}
!llvm.errno.tbaa = !{!4}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 8, !"PIC Level", i32 2}
!2 = !{i32 7, !"PIE Level", i32 2}
!3 = !{i32 7, !"uwtable", i32 2}
!4 = !{!5, !5, i64 0}
!5 = !{!"int", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C/C++ TBAA"}
!8 = !{!9, !9, i64 0}
!9 = !{!"double", !6, i64 0}
!10 = distinct !{!10, !11, !12}
!11 = !{!"llvm.loop.mustprogress"}
!12 = !{!"llvm.loop.unroll.disable"}
!13 = distinct !{!13, !11, !12}
!14 = distinct !{!14, !11, !12}
!15 = distinct !{!15, !11, !12}
!16 = distinct !{!16, !11, !12}
!17 = distinct !{!17, !11, !12}
!18 = distinct !{!18, !11, !12}
!19 = distinct !{!19, !11, !12}
!20 = distinct !{!20, !11, !12}
