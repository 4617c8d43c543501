! Uses busytime through iso_c_binding, as docs/interface.md shows, and prints the text report.
program timed
  use, intrinsic :: iso_c_binding
  implicit none

  type, bind(c) :: busytime_measurement
    integer(c_size_t) :: size
    integer(c_int64_t) :: operations
    real(c_double) :: busy_ms, self_busy_ms, sum_ms, span_ms, gaps_ms, delay_ms, shared_ms
    real(c_double) :: elapsed_ms, host_ms, loading_ms
    integer(c_int) :: complete
    character(kind=c_char) :: reason(508)
  end type

  interface
    subroutine busytime_push(name) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
    end subroutine
    integer(c_int) function busytime_pop() bind(c)
      import
    end function
    type(c_ptr) function busytime_open_stream(name, stream) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), value :: stream
    end function
    type(c_ptr) function busytime_stop(scope) bind(c)
      import
      type(c_ptr), value :: scope
    end function
    integer(c_int) function busytime_ticket_get(ticket, result) bind(c)
      import
      type(c_ptr), value :: ticket
      type(busytime_measurement), intent(inout) :: result
    end function
    subroutine busytime_ticket_free(ticket) bind(c)
      import
      type(c_ptr), value :: ticket
    end subroutine
    integer(c_int) function busytime_print() bind(c)
      import
    end function
    subroutine fake_kernel(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end subroutine
  end interface

  type(busytime_measurement) :: m
  type(c_ptr) :: scope, ticket

  call busytime_push("step"//c_null_char)
  call fake_kernel(5)
  scope = busytime_open_stream("solve"//c_null_char, c_null_ptr)
  call fake_kernel(25)
  ticket = busytime_stop(scope)
  if (busytime_pop() /= 0) error stop "pop"

  m%size = c_sizeof(m)
  if (busytime_ticket_get(ticket, m) /= 0) error stop "get"
  call busytime_ticket_free(ticket)
  if (m%size /= c_sizeof(m) .or. m%elapsed_ms < m%busy_ms) error stop "layout"
  print '(i0, 1x, i0, 1x, f5.3)', m%complete, m%operations, m%busy_ms
  if (busytime_print() /= 0) error stop "print"
end program
