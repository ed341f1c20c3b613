// `exp` for vectors of doubles, within 0.53 ulps, or 1 for a subnormal result. The C library's vector
// function errs by several ulps, which physics amplifies: a saturation excess is the difference of
// two nearly equal exponentials.

// 2^(j/64), rounded, and the relative error of that rounding.
alignas(16) constexpr double roots_of_two[64][2] = {
    {0x1.0000000000000p+0, 0x0.0p+0}, {0x1.02c9a3e778061p+0, -0x1.16013ap-56}, {0x1.059b0d3158574p+0, 0x1.cd2524p-55},
    {0x1.0874518759bc8p+0, 0x1.0f74e6p-57}, {0x1.0b5586cf9890fp+0, 0x1.79aa66p-54}, {0x1.0e3ec32d3d1a2p+0, 0x1.ebe3d8p-60},
    {0x1.11301d0125b51p+0, -0x1.556522p-54}, {0x1.1429aaea92de0p+0, -0x1.1c923cp-54}, {0x1.172b83c7d517bp+0, -0x1.01b15ep-55},
    {0x1.1a35beb6fcb75p+0, 0x1.b898c4p-55}, {0x1.1d4873168b9aap+0, 0x1.aecf74p-54}, {0x1.2063b88628cd6p+0, 0x1.a6f414p-55},
    {0x1.2387a6e756238p+0, 0x1.68efdep-54}, {0x1.26b4565e27cddp+0, 0x1.0472bap-55}, {0x1.29e9df51fdee1p+0, 0x1.2f7e16p-55},
    {0x1.2d285a6e4030bp+0, 0x1.b37828p-55}, {0x1.306fe0a31b715p+0, 0x1.34d754p-55}, {0x1.33c08b26416ffp+0, 0x1.fdd396p-55},
    {0x1.371a7373aa9cbp+0, -0x1.24aedcp-54}, {0x1.3a7db34e59ff7p+0, -0x1.1d1e84p-56}, {0x1.3dea64c123422p+0, 0x1.59f48ap-55},
    {0x1.4160a21f72e2ap+0, -0x1.8a78f4p-58}, {0x1.44e086061892dp+0, 0x1.363ed6p-59}, {0x1.486a2b5c13cd0p+0, 0x1.ecce1ep-57},
    {0x1.4bfdad5362a27p+0, 0x1.690cecp-56}, {0x1.4f9b2769d2ca7p+0, -0x1.f94340p-55}, {0x1.5342b569d4f82p+0, -0x1.8dec6cp-56},
    {0x1.56f4736b527dap+0, 0x1.335052p-54}, {0x1.5ab07dd485429p+0, 0x1.063e1ep-54}, {0x1.5e76f15ad2148p+0, 0x1.432e62p-54},
    {0x1.6247eb03a5585p+0, -0x1.c33c54p-55}, {0x1.6623882552225p+0, -0x1.3cedd8p-54}, {0x1.6a09e667f3bcdp+0, -0x1.3b3efcp-54},
    {0x1.6dfb23c651a2fp+0, -0x1.367efcp-57}, {0x1.71f75e8ec5f74p+0, -0x1.81f648p-56}, {0x1.75feb564267c9p+0, -0x1.619322p-55},
    {0x1.7a11473eb0187p+0, -0x1.b32dccp-56}, {0x1.7e2f336cf4e62p+0, 0x1.5ebe1ap-57}, {0x1.82589994cce13p+0, -0x1.369b70p-54},
    {0x1.868d99b4492edp+0, -0x1.4d450ep-54}, {0x1.8ace5422aa0dbp+0, 0x1.db72fcp-55}, {0x1.8f1ae99157736p+0, 0x1.bf6836p-56},
    {0x1.93737b0cdc5e5p+0, -0x1.da9b88p-58}, {0x1.97d829fde4e50p+0, -0x1.243432p-54}, {0x1.9c49182a3f090p+0, 0x1.1affc2p-56},
    {0x1.a0c667b5de565p+0, -0x1.7c5042p-55}, {0x1.a5503b23e255dp+0, -0x1.1bbd1ep-54}, {0x1.a9e6b5579fdbfp+0, 0x1.469846p-55},
    {0x1.ae89f995ad3adp+0, 0x1.c1a77ap-55}, {0x1.b33a2b84f15fbp+0, -0x1.5c3d96p-58}, {0x1.b7f76f2fb5e47p+0, -0x1.8d6f44p-57},
    {0x1.bcc1e904bc1d2p+0, 0x1.4ffd70p-56}, {0x1.c199bdd85529cp+0, 0x1.36eae4p-56}, {0x1.c67f12e57d14bp+0, 0x1.4e08fep-55},
    {0x1.cb720dcef9069p+0, 0x1.76b2c6p-57}, {0x1.d072d4a07897cp+0, -0x1.fad5d4p-55}, {0x1.d5818dcfba487p+0, 0x1.4a385ap-56},
    {0x1.da9e603db3285p+0, 0x1.e5a50ep-55}, {0x1.dfc97337b9b5fp+0, -0x1.2d5210p-55}, {0x1.e502ee78b3ff6p+0, 0x1.4b6046p-56},
    {0x1.ea4afa2a490dap+0, -0x1.ff7128p-55}, {0x1.efa1bee615a27p+0, 0x1.ec3bc4p-55}, {0x1.f50765b6e4540p+0, 0x1.a64a94p-55},
    {0x1.fa7c1819e90d8p+0, 0x1.7893b4p-56}};

// With x = (64 e + j) ln(2) / 64 + r, exp(x) is 2^e 2^(j/64) exp(r), and a short series gives exp(r).
template <int W> ITIR_OUTLINE Vec<double, W> exponential(Vec<double, W> x) {
    using V = Vec<double, W>;
    using Words = Vec<uint64_t, W>;
    // Beyond these the result is zero or infinite. NaN passes both tests.
    x = x < -746.0 ? splat<W>(-746.0) : x;
    x = x > 710.0 ? splat<W>(710.0) : x;
    // Adding 1.5 * 2^52 rounds to a whole number, and leaves that in the low bits.
    const V shifted = x * 0x1.71547652b82fep+6 + 0x1.8p52, steps = shifted - 0x1.8p52;
    // The first product is exact, as its constant has only 33 bits.
    const V r = x - steps * 0x1.62e42fef00000p-7 - steps * 0x1.473de6af278edp-40, square = r * r;
    const V series = (0.5 + r * (1.0 / 6)) + square * ((1.0 / 24 + r * (1.0 / 120)) + square * (1.0 / 720));
    const Words j = Words(shifted) & 63;
    const V root = look_up(Count<W>{}, roots_of_two, j, 0);
    const V mantissa = root + root * (r + (look_up(Count<W>{}, roots_of_two, j, 1) + square * series));
    // 2^e may not be a double, but two factors of about 2^(e/2) are.
    const Words half = Words(shifted) >> 7, rest = (Words(shifted) >> 6) - half;
    return mantissa * V((half + 1023) << 52) * V((rest + 1023) << 52);
}

ITIR_INLINE Vec<double, vector_bytes / 8> vector_exp(Vec<double, vector_bytes / 8> x) { return exponential<vector_bytes / 8>(x); }
ITIR_FLOAT_MATH(exp, v)
