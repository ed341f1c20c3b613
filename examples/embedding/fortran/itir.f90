! The C interface of compiled programs, for any Fortran model to use.
module itir
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private
  public :: itir_axis, itir_argument, itir_program, itir_axes, itir_run

  type, bind(c) :: itir_axis
    integer(c_int64_t) :: start, stop, stride
  end type

  type, bind(c) :: itir_argument
    type(c_ptr) :: data
    type(c_ptr) :: axes = c_null_ptr
  end type

  abstract interface
    integer(c_int32_t) function itir_program(arguments, message, capacity) bind(c)
      import
      type(itir_argument), intent(in) :: arguments(*)
      character(kind=c_char), intent(inout) :: message(*)
      integer(c_size_t), value :: capacity
    end function
  end interface

contains

  ! The axes of a contiguous array, from its `lbound` and `ubound`. A program sees the same indices.
  pure function itir_axes(lower, upper) result(axes)
    integer, intent(in) :: lower(:), upper(:)
    type(itir_axis) :: axes(size(lower))
    integer :: n
    do n = 1, size(lower)
      axes(n) = itir_axis(lower(n), upper(n) + 1, product(int(upper(:n - 1) - lower(:n - 1) + 1, c_int64_t)))
    end do
  end function

  ! Calls a program, and stops with its message if it fails.
  subroutine itir_run(program, arguments)
    procedure(itir_program) :: program
    type(itir_argument), intent(in) :: arguments(:)
    character(len=256, kind=c_char) :: message
    integer(c_int32_t) :: status
    status = program(arguments, message, len(message, c_size_t))
    if (status /= 0) then
      write (error_unit, '("E", i4.4, ": ", a)') status, message(:index(message, c_null_char) - 1)
      error stop
    end if
  end subroutine
end module
