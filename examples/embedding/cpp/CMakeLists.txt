# cmake -S examples/embedding/cpp -B build [-DITIR=path/to/itir] && cmake --build build && build/solve
cmake_minimum_required(VERSION 3.20)
project(solve LANGUAGES CXX)

find_program(ITIR itir REQUIRED)
find_package(OpenMP REQUIRED)

# Makes a static library, with the header NAME.h, from a file. Further arguments go to `itir compile`.
function(add_itir_library name source)
  cmake_path(ABSOLUTE_PATH source)
  add_custom_command(
    OUTPUT ${name}.cpp ${name}.h
    COMMAND ${ITIR} compile ${source} ${ARGN} --emit cpp -o ${name}.cpp
    COMMAND ${ITIR} compile ${source} ${ARGN} --emit header -o ${name}.h
    DEPENDS ${source} ${ITIR}
    VERBATIM)
  add_library(${name} STATIC ${name}.cpp ${name}.h)
  target_compile_features(${name} PUBLIC cxx_std_17)
  target_compile_options(${name} PRIVATE -O2 -march=native -fno-math-errno -ffp-contract=off)
  target_include_directories(${name} INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE OpenMP::OpenMP_CXX m)
endfunction()

add_itir_library(tridiagonal ../../tridiagonal.itir)
add_executable(solve solve.cpp)
target_link_libraries(solve PRIVATE tridiagonal)
