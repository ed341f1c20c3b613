! Calls two programs on Fortran's own arrays, and compares each with array syntax.
program model
  use, intrinsic :: iso_c_binding
  use itir
  implicit none
  procedure(itir_program), bind(c) :: itir_diffusion, itir_divergence

  call diffuse()
  call diverge()

contains

  ! The program takes its domain from the bounds of `heat`, whatever they are.
  subroutine diffuse()
    real(c_double), target :: heat(-3:40, 1:25), rate
    real(c_double) :: expected(-3:40, 1:25)
    integer(c_int32_t), target :: steps
    type(itir_axis), target :: axes(2)
    integer :: step

    call random_number(heat)
    rate = 0.2_c_double
    steps = 5
    expected = heat
    do step = 1, steps
      expected(-2:39, 2:24) = (1 - 4 * rate) * expected(-2:39, 2:24) &
        + rate * (expected(-3:38, 2:24) + expected(-1:40, 2:24) + expected(-2:39, 1:23) + expected(-2:39, 3:25))
    end do

    axes = itir_axes(lbound(heat), ubound(heat))
    call itir_run(itir_diffusion, [itir_argument(c_loc(heat), c_loc(axes)), itir_argument(c_loc(rate)), &
                                   itir_argument(c_loc(steps))])
    call compare("diffusion", heat, expected)
  end subroutine

  ! On a ring, where edge e leads from vertex e - 1 to the next. The program counts vertices and
  ! levels from 0. Edges count from 1, since a table's entries are just the indices of their arrays.
  subroutine diverge()
    integer, parameter :: n = 30, nk = 7
    real(c_double), target :: density(0:n - 1, 0:nk - 1), out(0:n - 1, 0:nk - 1), area(0:n - 1)
    real(c_double), target :: velocity(n, 0:nk - 1), width(n), outward(0:n - 1, 0:3)
    integer(c_int32_t), target :: e2v(n, 0:1), v2e(0:n - 1, 0:3), vertices, levels
    type(itir_axis), target :: on_vertices(2), on_edges(2), around(2), ends(2)
    real(c_double) :: flux(n, 0:nk - 1)
    integer :: e

    call random_number(density)
    call random_number(velocity)
    width = 3
    area = 2
    vertices = n
    levels = nk
    do e = 1, n
      e2v(e, :) = [e - 1, modulo(e, n)]
      v2e(e - 1, :) = [e, modulo(e - 2, n) + 1, -1, -1]
      outward(e - 1, :) = [1, -1, 0, 0]
    end do

    ! An array with fewer dimensions uses the first of these axes.
    on_vertices = itir_axes(lbound(density), ubound(density))
    on_edges = itir_axes(lbound(velocity), ubound(velocity))
    around = itir_axes(lbound(v2e), ubound(v2e))
    ends = itir_axes(lbound(e2v), ubound(e2v))
    call itir_run(itir_divergence, [ &
      itir_argument(c_loc(density), c_loc(on_vertices)), itir_argument(c_loc(velocity), c_loc(on_edges)), &
      itir_argument(c_loc(width), c_loc(on_edges)), itir_argument(c_loc(outward), c_loc(around)), &
      itir_argument(c_loc(area), c_loc(on_vertices)), itir_argument(c_loc(out), c_loc(on_vertices)), &
      itir_argument(c_loc(vertices)), itir_argument(c_loc(levels)), &
      itir_argument(c_loc(e2v), c_loc(ends)), itir_argument(c_loc(v2e), c_loc(around))])

    flux = 3 * velocity * (density + cshift(density, 1)) / 2
    call compare("divergence", out, (flux - cshift(flux, -1)) / 2)
  end subroutine

  subroutine compare(name, got, expected)
    character(*), intent(in) :: name
    real(c_double), intent(in) :: got(:, :), expected(:, :)
    print '(a, ": the largest difference is ", es8.2)', name, maxval(abs(got - expected))
    if (.not. all(abs(got - expected) < 1e-13_c_double)) error stop
  end subroutine
end program
