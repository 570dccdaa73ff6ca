// The constants and polynomials of the routines, with the lowest coefficient first. Written by
// `cargo run -p raddle-maths fit`.
//
// The figure after a formula is its relative error, before any rounding in the evaluation. X_LO is
// what X or X_HI lacks of the true value. X_HI is cut short, so that its product with an exponent
// is exact.
#pragma once

#if BITS == 32

#define LN2 0x1.62e43p-1
#define LN2_HI 0x1.62e4p-1
#define LN2_LO 0x1.7f7d1cp-20
#define LOG10_2_HI 0x1.344p-2
#define LOG10_2_LO 0x1.3509f8p-18
#define LOG2_10 0x1.a934fp+1
#define LOG2_E 0x1.715476p+0
#define LOG2_E_LO 0x1.4ae0cp-26
#define LOG10_E 0x1.bcb7b2p-2
#define LOG10_E_LO -0x1.5b235ep-27
#define HALF_PI 0x1.921fb6p+0
#define HALF_PI_LO -0x1.777a5cp-25
#define HALF_PI_LAST -0x1.ee59dap-50
#define INVERSE_PI 0x1.45f306p-2
#define INVERSE_PI_LO 0x1.b9391p-27
#define SQRT_HALF 0x1.6a09e6p-1
#define TWO_THIRDS 0x1.555556p-1
#define TWO_THIRDS_LO -0x1.555556p-26
#define ERFC_SHIFT 2
// (ln(2 pi) - 1) / 2.
#define STIRLING_CONSTANT 0x1.acfe3ap-2

// e^r = 1 + r + r^2 p(r), for |r| <= ln(2)/2: 2^-28.2.
static constant real EXP[] = {
    0x1.fffffcp-2, 0x1.55549p-3, 0x1.5558a4p-5, 0x1.123aecp-7, 0x1.6a5c94p-10,
};
// e^r - 1 = r + r^2 p(r), for |r| <= ln(2)/2: 2^-26.1.
static constant real EXPM1[] = {
    0x1.fffffep-2, 0x1.5554aep-3, 0x1.555714p-5, 0x1.122912p-7, 0x1.6b76f8p-10,
};
// 2^r = 1 + r p(r), for |r| <= 1/2: 2^-27.9.
static constant real EXP2[] = {
    0x1.62e43p-1, 0x1.ebfbd6p-3, 0x1.c6af74p-5, 0x1.3b31fcp-7, 0x1.5f0ca2p-10, 0x1.3ec208p-13,
};
// 10^r = 1 + r p(r), for |r| <= log10(2)/2: 2^-28.1.
static constant real EXP10[] = {
    0x1.26bb1cp+1, 0x1.535246p+1, 0x1.046f98p+1, 0x1.2bddbcp+0, 0x1.156d72p-1, 0x1.a2ed24p-3,
};
// sinh(r) = r + r^3 p(r^2), for |r| <= ln(2)/2: 2^-26.2.
static constant real SINH[] = {0x1.5554aep-3, 0x1.122914p-7};
// cosh(r) = 1 + r^2 p(r^2), for |r| <= ln(2)/2: 2^-33.2.
static constant real COSH[] = {0x1p-1, 0x1.5554e4p-5, 0x1.6d5182p-10};
// ln(1 + f) = f + f^2 p(f), for sqrt(1/2) <= 1 + f <= sqrt(2): 2^-25.0.
static constant real LOG[] = {
    -0x1.fffffap-2, 0x1.5556f4p-2, -0x1.0004bp-2, 0x1.98d2b2p-3, -0x1.535a16p-3, 0x1.3182e2p-3,
    -0x1.25161ep-3, 0x1.65fa1ep-4,
};
// (1 + f)^(-1/3) = p(f), for sqrt(1/2) <= 1 + f <= sqrt(2): 2^-17.4.
static constant real INVERSE_CBRT[] = {
    0x1.00004p+0, -0x1.554252p-2, 0x1.c5d9fp-3, -0x1.681714p-3, 0x1.487e2ap-3, -0x1.ba646ep-4,
};
// 2 atanh(s) = 2s + 2s^3/3 + s^5 p(s^2), for |s| <= 0.1716: 2^-36.8.
static constant real ATANH[] = {0x1.999ap-2, 0x1.24528p-2, 0x1.dfa11ep-3};
// sin(r) = r + r^3 p(r^2), for |r| <= 0.8: 2^-27.7.
static constant real SIN[] = {-0x1.555544p-3, 0x1.1106bp-7, -0x1.99106cp-13};
// cos(r) = 1 + r^2 p(r^2), for |r| <= 0.8: 2^-32.6.
static constant real COS[] = {-0x1p-1, 0x1.555548p-5, -0x1.6c0b08p-10, 0x1.999a6cp-16};
// sin(r) = r + r^3 p(r^2), for |r| <= 1.59: 2^-27.0.
static constant real WIDE_SIN[] = {-0x1.55554ap-3, 0x1.110e8ep-7, -0x1.9f6394p-13, 0x1.5d105ep-19};
// asin(s) = s + s^3 p(s^2), for |s| <= 1/2: 2^-27.6.
static constant real ASIN[] = {
    0x1.5555c8p-3, 0x1.330206p-4, 0x1.747b72p-5, 0x1.8c415ap-6, 0x1.5959aap-5,
};
// atan(t) = t + t^3 p(t^2), for |t| <= 1: 2^-25.8.
static constant real ATAN[] = {
    -0x1.5554dcp-2, 0x1.9978ecp-3, -0x1.230a96p-3, 0x1.b4dedcp-4, -0x1.355186p-4, 0x1.61f11ap-5,
    -0x1.0c1be6p-6, 0x1.7eb104p-9,
};
// erf(a) = 1 - e^(a p(a)), for 0 <= a <= 4: 2^-24.2.
static constant real ERF[] = {
    -0x1.20dd76p+0, -0x1.45f2c2p-1, -0x1.a50954p-4, 0x1.3aab0ap-6, 0x1.ff6bb6p-15, -0x1.9a247ep-10,
    0x1.2d551cp-11, -0x1.a67446p-14, 0x1.e9111cp-18,
};
// erfc(a) = e^(-a^2) u p(a u - 1/2), where u = 1/(a + 2), for 0 <= a <= 10.25: 2^-24.1.
static constant real ERFC[] = {
    0x1.058672p+0, -0x1.5fd39p+0, 0x1.1e2d56p+0, -0x1.2a79a2p-2, -0x1.5ffcdcp-2, 0x1.a5c4fcp-3,
    0x1.863e7ep-3, -0x1.8a7ff2p-4, -0x1.e13b9p-4,
};
// 1/gamma(1 + f) = 1 + f p(f), for |f| <= 1/2: 2^-26.4.
static constant real INVERSE_GAMMA[] = {
    0x1.2788dp-1, -0x1.4fcf4p-1, -0x1.5816c2p-5, 0x1.551268p-3, -0x1.59a206p-5, -0x1.3b9d06p-7,
    0x1.d6e37cp-8, -0x1.209fbep-10, -0x1.4fd86ep-13,
};
// gamma(a) = sqrt(2 pi / a) (a/e)^a e^(p(1/a^2) / a), for a >= 16: 2^-33.8.
static constant real STIRLING[] = {0x1.555554p-4, -0x1.6b88c6p-9};
// 2^(-n/3) = p(n), for n = -1, 0 and 1.
static constant real INVERSE_CBRT_2[] = {0x1p+0, -0x1.dd68eap-3, 0x1.b74498p-6};
// 2/pi in binary, with one word before the point.
static constant word TWO_OVER_PI_BITS[] = {
    0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab,
};

#else

#define LN2 0x1.62e42fefa39efp-1
#define LN2_HI 0x1.62e42fefa38p-1
#define LN2_LO 0x1.ef35793c7673p-45
#define LOG10_2_HI 0x1.34413509f78p-2
#define LOG10_2_LO 0x1.fef311f12b358p-46
#define LOG2_10 0x1.a934f0979a371p+1
#define LOG2_E 0x1.71547652b82fep+0
#define LOG2_E_LO 0x1.777d0ffda0d24p-56
#define LOG10_E 0x1.bcb7b1526e50ep-2
#define LOG10_E_LO 0x1.95355baaafad3p-57
#define HALF_PI 0x1.921fb54442d18p+0
#define HALF_PI_LO 0x1.1a62633145c07p-54
#define HALF_PI_LAST -0x1.f1976b7ed8fbcp-110
#define INVERSE_PI 0x1.45f306dc9c883p-2
#define INVERSE_PI_LO -0x1.6b01ec5417056p-56
#define SQRT_HALF 0x1.6a09e667f3bcdp-1
#define TWO_THIRDS 0x1.5555555555555p-1
#define TWO_THIRDS_LO 0x1.5555555555555p-55
#define ERFC_SHIFT 4
// (ln(2 pi) - 1) / 2.
#define STIRLING_CONSTANT 0x1.acfe390c97d69p-2

// e^r = 1 + r + r^2 p(r), for |r| <= ln(2)/2: 2^-57.9.
static constant real EXP[] = {
    0x1.000000000000ap-1, 0x1.55555555554fcp-3, 0x1.555555555064ap-5, 0x1.11111111271eep-7,
    0x1.6c16c1849e10cp-10, 0x1.a01a012e2156p-13, 0x1.a01998db33f09p-16, 0x1.71df1bd9f67e5p-19,
    0x1.28ae888a61fd8p-22, 0x1.ad901a1baa3b6p-26,
};
// e^r - 1 = r + r^2 p(r), for |r| <= ln(2)/2: 2^-61.5.
static constant real EXPM1[] = {
    0x1p-1, 0x1.5555555555559p-3, 0x1.555555555554dp-5, 0x1.111111110f63ap-7, 0x1.6c16c16c1ab0ap-10,
    0x1.a01a01b016009p-13, 0x1.a01a018e12976p-16, 0x1.71ddf7d0ab276p-19, 0x1.27e51312057fap-22,
    0x1.af5fb1c355cd7p-26, 0x1.1f1ab614567adp-29,
};
// 2^r = 1 + r p(r), for |r| <= 1/2: 2^-57.4.
static constant real EXP2[] = {
    0x1.62e42fefa39efp-1, 0x1.ebfbdff82c5a4p-3, 0x1.c6b08d704a127p-5, 0x1.3b2ab6fba01b2p-7,
    0x1.5d87fe78a0015p-10, 0x1.4309130ebe97ep-13, 0x1.ffcbfc5e67a06p-17, 0x1.62bfc7d7dfd1bp-20,
    0x1.b5253550cb9c5p-24, 0x1.e61af3c08435cp-28, 0x1.e95584d973e67p-32,
};
// 10^r = 1 + r p(r), for |r| <= log10(2)/2: 2^-57.2.
static constant real EXP10[] = {
    0x1.26bb1bbb55516p+1, 0x1.53524c73cea78p+1, 0x1.0470591de2b47p+1, 0x1.2bd7609fd4d4p+0,
    0x1.1429ffd21fcadp-1, 0x1.a7ed70a270833p-3, 0x1.16e4deeb3a3b7p-4, 0x1.41165d701480ap-6,
    0x1.4899dfada3789p-8, 0x1.2f7587d0fc1dcp-10, 0x1.f76dcd2d4923ap-13,
};
// sinh(r) = r + r^3 p(r^2), for |r| <= ln(2)/2: 2^-61.7.
static constant real SINH[] = {
    0x1.5555555555559p-3, 0x1.111111110f638p-7, 0x1.a01a01b017414p-13, 0x1.71ddf7cccce68p-19,
    0x1.af5fb94b01514p-26,
};
// cosh(r) = 1 + r^2 p(r^2), for |r| <= ln(2)/2: 2^-58.0.
static constant real COSH[] = {
    0x1.000000000000cp-1, 0x1.555555554fdd8p-5, 0x1.6c16c18619288p-10, 0x1.a01995777802ep-16,
    0x1.28b1434b6765fp-22,
};
// ln(1 + f) = f + f^2 p(f), for sqrt(1/2) <= 1 + f <= sqrt(2): 2^-56.7.
static constant real LOG[] = {
    -0x1.0000000000003p-1, 0x1.5555555555519p-2, -0x1.fffffffffdeep-3, 0x1.99999999a1dbfp-3,
    -0x1.55555556e29bbp-3, 0x1.2492492224683p-3, -0x1.fffffef66d2b7p-4, 0x1.c71c71e4cfc6ep-4,
    -0x1.9999c919d5f13p-4, 0x1.745d43c84ef3ep-4, -0x1.555071ff6d116p-4, 0x1.3b0adeba3b19cp-4,
    -0x1.24dc7c95df9fp-4, 0x1.11d76095e4d4p-4, -0x1.fb69d2f9947cbp-5, 0x1.cfbd8cdf6bf4bp-5,
    -0x1.d17662c2d6e1cp-5, 0x1.0b5460f79a85cp-4, -0x1.eafc184a8a2c5p-5, 0x1.ab67565ced26cp-6,
};
// (1 + f)^(-1/3) = p(f), for sqrt(1/2) <= 1 + f <= sqrt(2): 2^-14.7.
static constant real INVERSE_CBRT[] = {
    0x1.fffcec06d3b25p-1, -0x1.54e451d4b98fp-2, 0x1.cb8119d2f9dabp-3, -0x1.82dd13af861fep-3,
    0x1.06cf0177d1003p-3,
};
// 2 atanh(s) = 2s + 2s^3/3 + s^5 p(s^2), for |s| <= 0.1716: 2^-66.3.
static constant real ATANH[] = {
    0x1.9999999999b3p-2, 0x1.2492492457d6p-2, 0x1.c71c722d6770bp-3, 0x1.745ce9e266a9fp-3,
    0x1.3b1eec54de3eep-3, 0x1.0f7fe01a34df4p-3, 0x1.0e431e346ac37p-3,
};
// sin(r) = r + r^3 p(r^2), for |r| <= 0.8: 2^-57.6.
static constant real SIN[] = {
    -0x1.5555555555545p-3, 0x1.111111110f28p-7, -0x1.a01a019b51c8cp-13, 0x1.71de34d0d8897p-19,
    -0x1.ae5de3340cac5p-26, 0x1.5d6ceeb251089p-33,
};
// cos(r) = 1 + r^2 p(r^2), for |r| <= 0.8: 2^-63.3.
static constant real COS[] = {
    -0x1p-1, 0x1.5555555555547p-5, -0x1.6c16c16c147ebp-10, 0x1.a01a019bcb605p-16,
    -0x1.27e4f7686129ep-22, 0x1.1ee980b87626dp-29, -0x1.8f783bf8248aap-37,
};
// sin(r) = r + r^3 p(r^2), for |r| <= 1.59: 2^-61.2.
static constant real WIDE_SIN[] = {
    -0x1.5555555555555p-3, 0x1.11111111110c4p-7, -0x1.a01a01a0147aap-13, 0x1.71de3a526f26p-19,
    -0x1.ae6454ba6bf0dp-26, 0x1.6123c5d62c731p-33, -0x1.ae4182d99bf0cp-41, 0x1.87f99c577368p-49,
};
// asin(s) = s + s^3 p(s^2), for |s| <= 1/2: 2^-55.9.
static constant real ASIN[] = {
    0x1.555555555539p-3, 0x1.333333336e7e4p-4, 0x1.6db6db427cefdp-5, 0x1.f1c72c37f89e9p-6,
    0x1.6e89f45aa9ebfp-6, 0x1.1c6be000ac2e8p-6, 0x1.c6fde32e6a84ap-7, 0x1.8ec21d2f5ddf5p-7,
    0x1.abd6f6911bf05p-8, 0x1.3fef7561d61f8p-6, -0x1.09cb0492e9d9dp-6, 0x1.056aa6bbb2b27p-5,
};
// atan(t) = t + t^3 p(t^2), for |t| <= 1: 2^-55.0.
static constant real ATAN[] = {
    -0x1.555555555544bp-2, 0x1.9999999984011p-3, -0x1.2492491f9f207p-3, 0x1.c71c709d87a14p-4,
    -0x1.745d02285e5b5p-4, 0x1.3b12b291c819dp-4, -0x1.11089a9a94373p-4, 0x1.e177fe5f577edp-5,
    -0x1.ad325a86a593dp-5, 0x1.7ee2dd7f97139p-5, -0x1.4f42aaa4f9624p-5, 0x1.1711960666a2cp-5,
    -0x1.a71b4cd05eee8p-6, 0x1.1620bcbc98e1ep-6, -0x1.2ce604b5e6deep-7, 0x1.f946b35b463d5p-9,
    -0x1.310dcdd60a648p-10, 0x1.d3872a493faedp-13, -0x1.53ba28eb3ba1dp-16,
};
// erf(a) = 1 - e^(a p(a)), for 0 <= a <= 6: 2^-52.1.
static constant real ERF[] = {
    -0x1.20dd750429b6cp+0, -0x1.45f306dc9cb7bp-1, -0x1.a4f4e2a15d552p-4, 0x1.3966857557dep-6,
    0x1.b6b744439ca2ap-13, -0x1.bca724d84be3cp-10, 0x1.356bba91652b5p-11, -0x1.b4e8675f02222p-16,
    -0x1.0ccacff8fe24bp-14, 0x1.e5e098b5f063ap-16, -0x1.3566ced72438bp-19, -0x1.11ae0a0a376a8p-18,
    0x1.7e80d6a1a415ap-19, -0x1.2db0012083237p-20, 0x1.4dd218de63d2bp-22, -0x1.0da3e68beb04ap-24,
    0x1.387376e18f371p-27, -0x1.e172ed00e2dcdp-31, 0x1.7debd3eca9bc2p-35, 0x1.91d27826ab3d3p-41,
    -0x1.f8ab76a5d151ap-43, 0x1.49456932824bap-47,
};
// erfc(a) = e^(-a^2) u p(a u - 1/2), where u = 1/(a + 4), for 0 <= a <= 27.5: 2^-52.2.
static constant real ERFC[] = {
    0x1.18932bf08e155p+0, -0x1.f3fe31ecb49dap+0, 0x1.8be202d26c608p+1, -0x1.14eacb1acf858p+2,
    0x1.52cac23715247p+2, -0x1.645fd8a50db8ep+2, 0x1.38dbd2c7796cfp+2, -0x1.b00c0509b4b5ap+1,
    0x1.908f4802b9bp+0, -0x1.269b91309fb82p-3, -0x1.dd2899d29baa4p-2, 0x1.72cfc64216a8bp-2,
    -0x1.e74361230068ep-7, -0x1.3c9b1c744f828p-3, 0x1.3a380cb4360e5p-4, 0x1.82a1d678234b5p-5,
    -0x1.bbcd31dcef629p-5, -0x1.8080c81e7c798p-7, 0x1.c6c2b2d32fb1fp-6, 0x1.a73368d32168bp-9,
    -0x1.ecf15381a60bp-8,
};
// 1/gamma(1 + f) = 1 + f p(f), for |f| <= 1/2: 2^-56.7.
static constant real INVERSE_GAMMA[] = {
    0x1.2788cfc6fb619p-1, -0x1.4fcf4026afa2ep-1, -0x1.5815e8fa270cep-5, 0x1.5512320b44008p-3,
    -0x1.59af103c32398p-5, -0x1.3b4af2848d6e4p-7, 0x1.d919c5268d17ap-8, -0x1.317112c96c096p-10,
    -0x1.c364fc1979e2p-13, 0x1.0c8a77797ba34p-13, -0x1.51cf1789935dep-16, -0x1.4fa9e5454bb6dp-20,
    0x1.304ac3d928a81p-20, -0x1.b9e49cfa09a9bp-23, 0x1.4e343ac51d1c4p-28, 0x1.6557eac8a199ap-28,
};
// gamma(a) = sqrt(2 pi / a) (a/e)^a e^(p(1/a^2) / a), for a >= 24: 2^-59.5.
static constant real STIRLING[] = {
    0x1.5555555555542p-4, -0x1.6c16c16793096p-9, 0x1.a0196f77cd373p-11, -0x1.365c927a5a67cp-11,
};
// 2^(-n/3) = p(n), for n = -1, 0 and 1.
static constant real INVERSE_CBRT_2[] = {0x1p+0, -0x1.dd68e9bbaedb3p-3, 0x1.b744985853524p-6};
// 2/pi in binary, with one word before the point.
static constant word TWO_OVER_PI_BITS[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
};

#endif
