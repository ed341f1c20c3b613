// Solves a tridiagonal system in each of some columns, and then makes a call that is refused.

#include <cmath>
#include <cstdio>
#include <vector>

#include "tridiagonal.h"

int main() {
    int32_t cells = 1000, levels = 50;
    const size_t size = cells * levels;

    // Each column has a constant solution: its cell's number.
    std::vector<double> beside(size, -1.0), diagonal(size, 4.0), rhs(size), x(size);
    for (int cell = 0; cell < cells; ++cell) {
        for (int k = 0; k < levels; ++k) rhs[cell * levels + k] = cell * (k == 0 || k == levels - 1 ? 3.0 : 2.0);
    }

    // The comment in the header lists the arguments. Inputs may share memory.
    const itir_axis axes[] = {{0, cells, levels}, {0, levels, 1}};
    const itir_argument arguments[] = {
        {beside.data(), axes}, {diagonal.data(), axes}, {beside.data(), axes}, {rhs.data(), axes},
        {x.data(), axes},      {&cells, nullptr},       {&levels, nullptr},
    };
    char message[256];
    if (const int32_t status = itir_tridiagonal(arguments, message, sizeof message)) {
        std::fprintf(stderr, "E0%d: %s\n", status, message);
        return 1;
    }
    size_t wrong = 0;
    for (size_t n = 0; n < size; ++n) wrong += !(std::abs(x[n] - double(n / levels)) < 1e-10);
    std::printf("%zu of %zu values are wrong\n", wrong, size);

    // One more level than the arrays have.
    ++levels;
    const int32_t status = itir_tridiagonal(arguments, message, sizeof message);
    std::printf("refused with E0%d: %s\n", status, message);
    return wrong != 0 || status != 403;
}
