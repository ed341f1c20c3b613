// Prints the bytes a second of `a = b + s * c`, counted as STREAM does: three arrays, best of ten.

#include <omp.h>

#include <algorithm>
#include <cstdio>
#include <memory>

int main() {
    constexpr long count = 40'000'000;
    const std::unique_ptr<double[]> a(new double[count]), b(new double[count]), c(new double[count]);
    // Each thread touches its own pages first, so that they lie in its own memory.
#pragma omp parallel for schedule(static)
    for (long n = 0; n < count; ++n) a[n] = 0, b[n] = 1, c[n] = 2;

    double best = 0;
    for (int round = 1; round <= 10; ++round) {
        const double start = omp_get_wtime();
#pragma omp parallel for schedule(static)
        for (long n = 0; n < count; ++n) a[n] = b[n] + round * c[n];
        best = std::max(best, 3 * sizeof(double) * count / (omp_get_wtime() - start));
    }
    std::printf("%.0f\n", best);
    return a[count / 2] != 21;
}
