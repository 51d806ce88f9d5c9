! The squared distance between each two columns of x.
module geometry
  implicit none
contains
  subroutine distances(x, d)
    real(8), intent(in) :: x(:, :)
    real(8), intent(out) :: d(:, :)
    integer :: i, j
    do j = 1, size(x, 2)
      do i = 1, size(x, 2)
        d(i, j) = sum((x(:, i) - x(:, j))**2)
      end do
    end do
  end subroutine
end module

program main
  use geometry
  implicit none
  integer, parameter :: n = 1000, dimensions = 400
  real(8), allocatable :: points(:, :), result(:, :)
  integer :: p
  allocate (points(dimensions, n), result(n, n))
  do p = 0, n * dimensions - 1
    points(p / n + 1, mod(p, n) + 1) = 1d0 / (p + 1)
  end do
  call distances(points, result)
  print *, result(4, n)
end program
