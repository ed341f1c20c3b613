// `log` for vectors of doubles, within 0.53 ulps. Models subtract the logarithms of two close
// pressures, which amplifies the larger error of the C library's vector function.

// log(j / 64) for j from 48 to 96: a multiple of 2^-42, and the rest.
alignas(16) constexpr double logarithms[49][2] = {
    {-0x1.269621134ep-2, 0x1.1b61f10522625p-44}, {-0x1.1178e8227ep-2, -0x1.1ef78ce2d07f2p-44}, {-0x1.f991c6cb3cp-3, 0x1.90d04cd7cc834p-44},
    {-0x1.d1037f2656p-3, 0x1.84a7e75b6f6e4p-47}, {-0x1.a93ed3c8aep-3, 0x1.8724350562169p-45}, {-0x1.823c16551ap-3, -0x1.e0ddb9a631e83p-46},
    {-0x1.5bf406b544p-3, 0x1.27023eb68981cp-46}, {-0x1.365fcb015ap-3, 0x1.fd3a0afb9691bp-44}, {-0x1.1178e8227ep-3, -0x1.1ef78ce2d07f2p-45},
    {-0x1.da72763844p-4, -0x1.a89401fa71733p-46}, {-0x1.9335e5d594p-4, -0x1.3115c3abd47dap-45}, {-0x1.4d3115d208p-4, 0x1.53a2582f4e1efp-48},
    {-0x1.08598b59e4p-4, 0x1.7e5dd7009902cp-46}, {-0x1.894aa149f8p-5, -0x1.9a19a8be97661p-44}, {-0x1.0415d89e78p-5, 0x1.dddc7f461c516p-44},
    {-0x1.020565893p-6, -0x1.611d27c8e8417p-44}, {0, 0}, {0x1.fc0a8b0fcp-7, 0x1.f1e7cf6d3a69cp-50},
    {0x1.f829b0e78p-6, 0x1.980267c7e09e4p-45}, {0x1.77458f633p-5, -0x1.181dce586af09p-44}, {0x1.f0a30c0118p-5, -0x1.d599e83368e91p-45},
    {0x1.341d7961bcp-4, 0x1.1d0929983761p-44}, {0x1.6f0d28ae58p-4, -0x1.4b4641b664613p-44}, {0x1.a926d3a4acp-4, 0x1.563650bd22a9cp-44},
    {0x1.e27076e2bp-4, -0x1.a342c2af0003cp-45}, {0x1.0d77e7cd08p-3, 0x1.cb2cd2ee2f482p-44}, {0x1.29552f82p-3, -0x1.5b967f4471dfcp-44},
    {0x1.44d2b6ccb8p-3, -0x1.70cc16135783cp-46}, {0x1.5ff3070a7ap-3, -0x1.8586f183bebf2p-44}, {0x1.7ab890210ep-3, -0x1.bdb9072534a58p-45},
    {0x1.9525a9cf46p-3, -0x1.297137d9f158fp-44}, {0x1.af3c94e80cp-3, -0x1.a4e633fcd9066p-52}, {0x1.c8ff7c79aap-3, -0x1.7794f689f8434p-45},
    {0x1.e27076e2bp-3, -0x1.a342c2af0003cp-44}, {0x1.fb9186d5e4p-3, -0x1.d572aab993c87p-47}, {0x1.0a324e2739p-2, 0x1.c6bee7ef4030ep-47},
    {0x1.1675cababap-2, 0x1.8380e731f55c4p-44}, {0x1.22941fbcf8p-2, -0x1.a6976f5eb0963p-44}, {0x1.2e8e2bae12p-2, -0x1.67b1e99b72bd8p-45},
    {0x1.3a64c55694p-2, 0x1.7a71cbcd735dp-44}, {0x1.4618bc21c6p-2, -0x1.3d82f484c84ccp-46}, {0x1.51aad872ep-2, -0x1.f4bd8db0a7cc1p-44},
    {0x1.5d1bdbf581p-2, -0x1.8d6bdc9c7c238p-44}, {0x1.686c81e9b1p-2, 0x1.2bb110af84054p-44}, {0x1.739d7f6bbdp-2, 0x1.a7389314feb5p-52},
    {0x1.7eaf83b82bp-2, -0x1.e4da62d0c25adp-49}, {0x1.89a3386c14p-2, 0x1.2d5ad38c40882p-45}, {0x1.947941c211p-2, 0x1.beae9337451f4p-44},
    {0x1.9f323ecbfap-2, -0x1.ed03525ca2643p-44}};

// With x = 2^e m and m = F (1 + u), where F is the multiple of 1/64 nearest to m, log(x) is
// e log(2) + log(F) + log(1 + u), and a short series gives the last term.
template <int W> ITIR_OUTLINE Vec<double, W> logarithm(Vec<double, W> x) {
    using V = Vec<double, W>;
    using Words = Vec<uint64_t, W>;
    const auto is_subnormal = x < 0x1p-1022;
    const Words bits = Words(is_subnormal ? x * 0x1p54 : x) & ~uint64_t(0) >> 1;
    // Adding half of the mantissa's range puts m between 0.75 and 1.5.
    const Words exponent = (bits + (uint64_t(1) << 51)) >> 52;
    const V m = V(bits - ((exponent - 1023) << 52));
    const V e = V(exponent | Words(splat<W>(0x1p52))) - (is_subnormal ? splat<W>(0x1p52 + 1077) : splat<W>(0x1p52 + 1023));
    // Adding 2^46 rounds to a multiple of 1/64, and leaves its number in the low bits.
    const V shifted = m + 0x1p46, nearest = shifted - 0x1p46, inverse = 1.0 / nearest;
    const Words j = (Words(shifted) & 127) - 48;
    // The product of u's first 45 bits with F is exact, so `rest` holds all that they leave out.
    const V difference = m - nearest, u = difference * inverse;
    const V first = V(Words(u) & ~uint64_t(255)), rest = (difference - first * nearest) * inverse;
    const V square = u * u, fourth = square * square;
    const V series = (-0.5 + u * (1.0 / 3)) + square * (-0.25 + u * 0.2) +
                     fourth * ((-1.0 / 6 + u * (1.0 / 7)) + square * (-0.125 + u * (1.0 / 9)));
    // The first sum is exact, and the error of the second is found exactly.
    const V coarse = e * 0x1.62e42fefa38p-1 + look_up(Count<W>{}, logarithms, j, 0), sum = coarse + first;
    const V fine = (e * 0x1.ef35793c7673p-45 + look_up(Count<W>{}, logarithms, j, 1)) + (rest + ((coarse - sum) + first));
    const V special = x == 0.0 ? splat<W>(-__builtin_inf()) : x < 0.0 ? splat<W>(__builtin_nan("")) : x;
    return ((x > 0.0) & (x < __builtin_inf())) ? sum + (fine + square * series) : special;
}

ITIR_INLINE Vec<double, vector_bytes / 8> vector_log(Vec<double, vector_bytes / 8> x) { return logarithm<vector_bytes / 8>(x); }
ITIR_FLOAT_MATH(log, v)
