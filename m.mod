!mod$ v1 sum:d14c5bd4d3b2c986
module m
contains
subroutine kernel(a,b,c,n)
real(8)::a(:,:)
real(8)::b(:,:)
real(8)::c(:,:)
integer(4),intent(in)::n
end
end
