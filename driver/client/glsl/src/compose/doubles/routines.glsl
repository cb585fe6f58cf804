#version 450
// IEEE 754 double precision, from 32-bit integers. Every result is rounded to the nearest, and ties to even.
//
// Drivers inline each call, and a software rasteriser runs both sides of each branch. So a routine on scalars is short
// and has no loop, and one on matrices is a loop around a few of those.

// The low word comes first, here and in integers of 64 and 128 bits.
#define Double uvec2
// Each column takes four elements, whatever its length.
#define Matrix uvec2[16]

// Bits of the high word.
const uint SIGN = 0x80000000u;
const uint EXPONENT = 0x7ff00000u;
const uint UNIT = 0x00100000u;
const uint QUIET = 0x00080000u;

const Double ZERO = Double(0, 0);
const Double HALF = Double(0, 0x3fe00000u);
const Double ONE = Double(0, 0x3ff00000u);
const Double THREE = Double(0, 0x40080000u);
const Double INFINITY = Double(0, EXPONENT);
const Double NAN = Double(0, EXPONENT | QUIET);
// Adding this changes nothing, not even the sign of a zero.
const Double EMPTY_SUM = Double(0, SIGN);

// Integers of 64 bits. A shift is by 0 to 63 places.

bool isClear(uvec2 a) { return (a.x | a.y) == 0; }
bool isBelow(uvec2 a, uvec2 b) { return a.y < b.y || a.y == b.y && a.x < b.x; }
uvec2 plus(uvec2 a, uvec2 b) { return uvec2(a.x + b.x, a.y + b.y + uint(a.x + b.x < a.x)); }
uvec2 minus(uvec2 a, uvec2 b) { return uvec2(a.x - b.x, a.y - b.y - uint(a.x < b.x)); }

uvec2 times(uint a, uint b) {
    uint high, low;
    umulExtended(a, b, high, low);
    return uvec2(low, high);
}

uvec2 times(uvec2 a, uvec2 b) { return times(a.x, b.x) + uvec2(0, a.x * b.y + a.y * b.x); }

int leadingZeros(uvec2 a) { return (a.y != 0 ? 31 : 63) - findMSB(a.y != 0 ? a.y : a.x); }

uvec2 shiftLeft(uvec2 a, int places) {
    uvec2 words = places >= 32 ? uvec2(0, a.x) : a;
    int bits = places & 31;
    return uvec2(words.x << bits, words.y << bits | words.x >> 1 >> 31 - bits);
}

uvec2 shiftRight(uvec2 a, int places) {
    uvec2 words = places >= 32 ? uvec2(a.y, 0) : a;
    int bits = places & 31;
    return uvec2(words.x >> bits | words.y << 1 << 31 - bits, words.y >> bits);
}

// Shifts right by any number of places, and sets the lowest bit if any that was set is lost.
uvec2 shiftSticky(uvec2 a, int wanted) {
    int places = min(wanted, 63);
    uint lost = (places >= 32 ? a.x : 0u) | (places >= 32 ? a.y : a.x) << 1 << 31 - (places & 31);
    return shiftRight(a, places) | uvec2(lost != 0, 0);
}

// Integers of 128 bits, likewise.

uvec4 wideProduct(uvec2 a, uvec2 b) {
    uvec2 low = times(a.x, b.x);
    uvec2 first = plus(times(a.x, b.y), uvec2(low.y, 0));
    uvec2 second = plus(times(a.y, b.x), uvec2(first.x, 0));
    return uvec4(low.x, second.x, plus(plus(times(a.y, b.y), uvec2(first.y, 0)), uvec2(second.y, 0)));
}

uvec4 plus(uvec4 a, uvec4 b) {
    uvec2 low = plus(a.xy, b.xy);
    return uvec4(low, plus(plus(a.zw, b.zw), uvec2(isBelow(low, a.xy), 0)));
}

uvec4 negatedIf(bool condition, uvec4 a) { return plus(condition ? ~a : a, uvec4(condition, 0, 0, 0)); }

int leadingZeros(uvec4 a) {
    bool isShort = isClear(a.zw);
    return (isShort ? 64 : 0) + leadingZeros(isShort ? a.xy : a.zw);
}

uvec4 shiftLeft(uvec4 a, int places) {
    uvec4 pairs = (places & 64) != 0 ? uvec4(0, 0, a.xy) : a;
    uvec4 words = (places & 32) != 0 ? uvec4(0, pairs.xyz) : pairs;
    int bits = places & 31;
    return words << bits | uvec4(0, words.xyz) >> 1 >> 31 - bits;
}

uvec4 shiftSticky(uvec4 a, int wanted) {
    int places = min(wanted, 127), bits = places & 31;
    uvec4 pairs = (places & 64) != 0 ? uvec4(a.zw, 0, 0) : a;
    uvec4 words = (places & 32) != 0 ? uvec4(pairs.yzw, 0) : pairs;
    uint lost = ((places & 64) != 0 ? a.x | a.y : 0u) | ((places & 32) != 0 ? pairs.x : 0u) | words.x << 1 << 31 - bits;
    return words >> bits | uvec4(words.yzw, 0) << 1 << 31 - bits | uvec4(lost != 0, 0, 0, 0);
}

uvec2 highSticky(uvec4 a) { return a.zw | uvec2(!isClear(a.xy), 0); }

// Fields and classes.

uint signOf(Double x) { return x.y & SIGN; }
Double withSign(uint sign, Double x) { return Double(x.x, x.y | sign); }
Double negate(Double x) { return Double(x.x, x.y ^ SIGN); }
Double absolute(Double x) { return Double(x.x, x.y & ~SIGN); }
bool isZero(Double x) { return isClear(absolute(x)); }
bool isFinite(Double x) { return (x.y & EXPONENT) != EXPONENT; }
bool isInfinite(Double x) { return absolute(x) == INFINITY; }
bool isNan(Double x) { return isBelow(INFINITY, absolute(x)); }

// A subnormal number has the exponent of the least normal one, and no leading one.
int exponentOf(Double x) { return max(int(x.y >> 20 & 0x7ffu), 1); }
uvec2 significandOf(Double x) { return uvec2(x.x, x.y & UNIT - 1 | min(x.y & EXPONENT, UNIT)); }

// significand * 2^(exponent - 1023 - 62), with bit 62 the highest that is set.
struct Parts {
    int exponent;
    uvec2 significand;
};

// Zero gets an exponent so low that its products and quotients underflow.
Parts unpack(Double x) {
    uvec2 significand = significandOf(x);
    int places = leadingZeros(significand) - 1, exponent = exponentOf(x) + 10 - places;
    return Parts(places == 63 ? -4096 : exponent, shiftLeft(significand, places));
}

// Rounds off the ten lowest bits. The exponent is 1 or more, and bit 62 may be clear only if it is 1.
Double pack(uint sign, Parts x) {
    uvec2 kept = shiftRight(plus(x.significand, uvec2(0x1ffu + (x.significand.x >> 10 & 1u), 0)), 10);
    // The leading one, and any carry out of it, add to the exponent.
    Double bits = kept + uvec2(0, uint(x.exponent - 1) << 20);
    return withSign(sign, x.exponent > 2046 ? INFINITY : bits);
}

// The same, for any exponent.
Double packAny(uint sign, Parts x) {
    return pack(sign, Parts(max(x.exponent, 1), shiftSticky(x.significand, max(1 - x.exponent, 0))));
}

// Comparisons.

bool areOrdered(Double a, Double b) {
    bool first = isNan(a), second = isNan(b);
    return !(first || second);
}

// An integer that is in the same order as the number.
uvec2 rank(Double x) { return x.y >= SIGN ? ~x : x | uvec2(0, SIGN); }

bool precedes(Double a, Double b) {
    bool areZero = isZero(a | b);
    return isBelow(rank(a), rank(b)) && !areZero;
}

bool isEqual(Double a, Double b) {
    bool areZero = isZero(a | b);
    return !isNan(a) && (a == b || areZero);
}

bool isLess(Double a, Double b) {
    bool ordered = areOrdered(a, b);
    return precedes(a, b) && ordered;
}

bool isLessOrEqual(Double a, Double b) {
    bool ordered = areOrdered(a, b);
    return !precedes(b, a) && ordered;
}

bool isLessOrGreater(Double a, Double b) {
    bool ordered = areOrdered(a, b);
    return !isEqual(a, b) && ordered;
}

// Arithmetic.

Double add(Double a, Double b) {
    bool swaps = isBelow(absolute(a), absolute(b)), subtracts = signOf(a ^ b) != 0;
    Double large = swaps ? b : a, small = swaps ? a : b;
    int exponent = exponentOf(large);
    uvec2 first = shiftLeft(significandOf(large), 9);
    uvec2 second = shiftSticky(shiftLeft(significandOf(small), 9), exponent - exponentOf(small));
    uvec2 difference = minus(first, second), total = plus(first, second), sum = subtracts ? difference : total;
    int places = min(leadingZeros(sum) - 1, exponent);
    Double rounded = pack(signOf(large), Parts(exponent + 1 - places, shiftLeft(sum, places)));
    Double finite = isClear(sum) ? Double(0, a.y & b.y & SIGN) : rounded;
    // Any NaN is the larger.
    Double special = large | uvec2(0, !isFinite(small) && subtracts ? QUIET : 0u);
    return isFinite(large) ? finite : special;
}

Double subtract(Double a, Double b) { return add(a, negate(b)); }

// The product, if a factor is not finite.
Double specialProduct(Double a, Double b) {
    bvec3 faults = bvec3(!areOrdered(a, b), isZero(a), isZero(b));
    return withSign(signOf(a ^ b), any(faults) ? NAN : INFINITY);
}

bool areFinite(Double a, Double b) { return max(a.y & EXPONENT, b.y & EXPONENT) != EXPONENT; }

Double multiply(Double a, Double b) {
    Parts first = unpack(a), second = unpack(b);
    uvec2 product = highSticky(wideProduct(first.significand, shiftLeft(second.significand, 1)));
    uvec2 doubled = shiftLeft(product, 1);
    bool isShort = product.y < 1u << 30;
    int exponent = first.exponent + second.exponent - 1022 - int(isShort);
    Double finite = packAny(signOf(a ^ b), Parts(exponent, isShort ? doubled : product));
    Double special = specialProduct(a, b);
    return areFinite(a, b) ? finite : special;
}

Double multiplyAdd(Double a, Double b, Double c) {
    Parts first = unpack(a), second = unpack(b), third = unpack(c);
    // Each term leads at bit 125, or the product at 124.
    uvec4 product = wideProduct(first.significand, second.significand);
    uvec4 addend = uvec4(0, 0, shiftRight(third.significand, 1));
    int productExponent = first.exponent + second.exponent - 1022;
    uint productSign = signOf(a ^ b), addendSign = signOf(c);
    bool swaps = productExponent < third.exponent, subtracts = productSign != addendSign;

    uvec4 small = shiftSticky(swaps ? product : addend, abs(productExponent - third.exponent));
    uvec4 total = plus(swaps ? addend : product, negatedIf(subtracts, small));
    uvec4 sum = negatedIf(total.w >= SIGN, total);
    int places = leadingZeros(sum) - 1;
    Parts exact = Parts(max(productExponent, third.exponent) + 1 - places, highSticky(shiftLeft(sum, places)));
    Double rounded = packAny((swaps ? addendSign : productSign) ^ total.w & SIGN, exact);
    Double finite = places == 127 ? Double(0, productSign & addendSign) : rounded;

    bool isAddendFinite = isFinite(c), isInvalid = isNan(c) || subtracts && !isAddendFinite;
    Double special = specialProduct(a, b) | uvec2(0, isInvalid ? QUIET : 0u);
    return areFinite(a, b) ? (isAddendFinite ? finite : c) : special;
}

// Below 2^63 / (divisor + 1) by at most 2.6 parts in 2^30, for a divisor whose highest bit is set.
uint reciprocal(uint divisor) {
    uint estimate = 0xffffffffu / ((divisor >> 16) + 1) << 15;
    uvec2 error = minus(uvec2(0, SIGN), plus(times(divisor, estimate), uvec2(estimate, 0)));
    return estimate + times(estimate, shiftRight(error, 31).x).y;
}

// A step of long division, which gives 27 more bits or one too few. The remainder stays below twice the divisor.
uint nextDigit(inout uvec2 remainder, uvec2 divisor, uint inverse) {
    uint digit = times(shiftRight(remainder, 22).x, inverse).y >> 3;
    remainder = minus(shiftLeft(remainder, 27), times(divisor, uvec2(digit, 0)));
    return digit;
}

Double divide(Double a, Double b) {
    Parts first = unpack(a), second = unpack(b);
    int isShort = int(isBelow(first.significand, second.significand));
    uvec2 remainder = shiftRight(first.significand, 10 - isShort), divisor = shiftRight(second.significand, 10);
    uint inverse = reciprocal(shiftRight(divisor, 21).x);
    uint high = nextDigit(remainder, divisor, inverse), low = nextDigit(remainder, divisor, inverse);
    uvec2 quotient = plus(shiftLeft(uvec2(high, 0), 27), uvec2(low + uint(!isBelow(remainder, divisor)), 0));
    bool isExact = isClear(remainder) || remainder == divisor;
    Parts exact = Parts(first.exponent - second.exponent + 1023 - isShort, shiftLeft(quotient, 8) | uvec2(!isExact, 0));
    Double finite = packAny(0u, exact);

    bool isTopZero = isZero(a), isBottomZero = isZero(b), isTopFinite = isFinite(a), isBottomFinite = isFinite(b);
    bool isInvalid = !areOrdered(a, b) || isTopZero && isBottomZero || !isTopFinite && !isBottomFinite;
    Double valid = isBottomZero || !isTopFinite ? INFINITY : isBottomFinite ? finite : ZERO;
    return withSign(signOf(a ^ b), isInvalid ? NAN : valid);
}

// Of an integer from 2^30 up, rounded down.
uint integerRoot(uint square) {
    uint root = (square >> 17) + 0x8000u;
    root = root + square / root >> 1;
    root = root + square / root >> 1;
    root = root + square / root >> 1;
    return root - uint(square / root < root);
}

// The root grows to 16, 28 and 54 bits. Each further part is the remainder over twice the root, or one less than that.
Double squareRoot(Double x) {
    Parts parts = unpack(x);
    int power = parts.exponent - 1023;
    uvec2 square = shiftRight(parts.significand, 10 - (power & 1));
    uint top = shiftRight(square, 22).x, first = integerRoot(top);

    uint guess = (first << 12) + (top - first * first << 12 | square.x >> 10 & 0xfffu) / (2 * first);
    uint second = guess - uint(int((square.x << 2) - guess * guess) < 0);
    uint remainder = (square.x << 2) - second * second;

    // A quarter is added for what the reciprocal falls short by.
    uint digit = times(remainder << 3, reciprocal(second << 4)).y + 8 >> 5;
    uvec2 estimate = plus(shiftLeft(uvec2(second, 0), 26), uvec2(digit, 0));
    bool isOver = minus(uvec2(0, square.x << 22), times(estimate, estimate)).y >= SIGN;
    // No root lies halfway between two doubles, so the sticky bit may always be set.
    uvec2 root = shiftLeft(minus(estimate, uvec2(isOver, 0)), 9) | uvec2(1, 0);
    Double finite = pack(0u, Parts((power >> 1) + 1023, root));

    bool isOwnRoot = isZero(x) || x == INFINITY;
    return isOwnRoot ? x : x.y >= EXPONENT ? NAN : finite;
}

Double inverseRoot(Double x) { return divide(ONE, squareRoot(x)); }

// Conversions.

// magnitude * 2^power, which is a normal number or zero.
Double scaled(uint sign, uint magnitude, int power) {
    int highest = findMSB(magnitude);
    Double bits = shiftLeft(uvec2(magnitude, 0), 52 - highest) + uvec2(0, uint(highest + power + 1022) << 20);
    return withSign(sign, magnitude == 0 ? ZERO : bits);
}

Double fromUnsigned(uint x) { return scaled(0u, x, 0); }
Double fromSigned(uint x) { return scaled(x & SIGN, x >= SIGN ? -x : x, 0); }

Double fromFloat(uint x) {
    uint exponent = x >> 23 & 0xffu, fraction = x & 0x7fffffu;
    Double finite = scaled(x & SIGN, fraction | min(exponent, 1u) << 23, max(int(exponent), 1) - 150);
    Double special = Double(fraction << 29, x & SIGN | EXPONENT | fraction >> 3);
    return exponent == 0xffu ? special : finite;
}

uint toFloat(Double x) {
    int exponent = exponentOf(x) - (1023 - 127);
    uint significand = shiftSticky(significandOf(x), 22 + max(1 - exponent, 0)).x;
    uint finite = (significand + 0x3fu + (significand >> 7 & 1u) >> 7) + (uint(max(exponent, 1) - 1) << 23);
    return signOf(x) | (isNan(x) ? 0x7fc00000u : exponent > 254 ? 0x7f800000u : finite);
}

// Towards zero, signed or not.
uint toInteger(Double x) {
    uint magnitude = shiftRight(significandOf(x), clamp(1075 - exponentOf(x), 0, 63)).x;
    return x.y >= SIGN ? -magnitude : magnitude;
}

// Whole numbers and fractions.

// The bits below the point, in a number whose magnitude is 1 or more.
uvec2 fractionMask(Double x) { return ~shiftLeft(uvec2(~0u), clamp(1075 - exponentOf(x), 0, 52)); }

// Adds `increment` to the bits and cuts off the fraction. A magnitude below 1 becomes 1 or 0.
Double toWhole(Double x, uvec2 increment, bool fractionBecomesOne) {
    Double large = plus(x, increment) & ~fractionMask(x), small = withSign(signOf(x), fractionBecomesOne ? ONE : ZERO);
    return exponentOf(x) < 1023 ? small : large;
}

Double awayFromZeroIf(bool condition, Double x) {
    uvec2 mask = fractionMask(x);
    return toWhole(x, condition ? mask : uvec2(0), !isZero(x) && condition);
}

Double roundToZero(Double x) { return awayFromZeroIf(false, x); }
Double roundDown(Double x) { return awayFromZeroIf(x.y >= SIGN, x); }
Double roundUp(Double x) { return awayFromZeroIf(x.y < SIGN, x); }

Double roundToEven(Double x) {
    uvec2 mask = fractionMask(x);
    bool isOdd = !isClear(x & ~mask & shiftLeft(mask, 1));
    return toWhole(x, plus(shiftRight(mask, 1), uvec2(isOdd, 0)), isBelow(HALF, absolute(x)));
}

Double fraction(Double x) { return subtract(x, roundDown(x)); }

Double signedFraction(Double x) {
    Double rest = subtract(x, roundToZero(x));
    return withSign(signOf(x), isInfinite(x) ? ZERO : rest);
}

Double modulo(Double a, Double b) { return subtract(a, multiply(b, roundDown(divide(a, b)))); }
Double signedModulo(Double a, Double b) { return subtract(a, multiply(b, roundToZero(divide(a, b)))); }

bool hasExponent(Double x) {
    bool zero = isZero(x);
    return isFinite(x) && !zero;
}

Double splitSignificand(Double x) {
    Double significand = pack(signOf(x), Parts(1022, unpack(x).significand));
    return hasExponent(x) ? significand : x;
}

uint splitExponent(Double x) {
    uint exponent = uint(unpack(x).exponent - 1022);
    return hasExponent(x) ? exponent : 0u;
}

Double timesPowerOfTwo(Double x, uint power) {
    Parts parts = unpack(x);
    Double finite = packAny(signOf(x), Parts(parts.exponent + clamp(int(power), -2200, 2200), parts.significand));
    return isFinite(x) ? finite : x;
}

// GLSL's other functions of components.

Double signum(Double x) {
    Double one = withSign(signOf(x), ONE);
    return isZero(x) ? ZERO : one;
}

// A number is taken before a NaN.
Double minimum(Double a, Double b) {
    bool isMissing = isNan(a);
    return isLess(b, a) || isMissing ? b : a;
}

Double maximum(Double a, Double b) { return negate(minimum(negate(a), negate(b))); }
Double limited(Double x, Double low, Double high) { return minimum(maximum(x, low), high); }
Double blend(Double a, Double b, Double share) { return add(multiply(a, subtract(ONE, share)), multiply(b, share)); }
Double hardStep(Double edge, Double x) { return isLess(x, edge) ? ZERO : ONE; }

Double softStep(Double low, Double high, Double x) {
    Double t = limited(divide(subtract(x, low), subtract(high, low)), ZERO, ONE);
    return multiply(multiply(t, t), subtract(THREE, add(t, t)));
}

// Matrices. A square one is filled out with the identity.

Matrix matrixProduct(Matrix a, Matrix b, int rows, int terms, int columns) {
    Matrix product = a;
    for (int element = 0; element < rows * columns; element++) {
        int column = element / rows, row = element % rows;
        Double sum = EMPTY_SUM;
        for (int term = 0; term < terms; term++) sum = add(sum, multiply(a[4 * term + row], b[4 * column + term]));
        product[4 * column + row] = sum;
    }
    return product;
}

Double cofactor(Matrix m, int column, int row) {
    ivec3 columns = 4 * (ivec3(0, 1, 2) + ivec3(lessThanEqual(ivec3(column), ivec3(0, 1, 2))));
    ivec3 rows = ivec3(0, 1, 2) + ivec3(lessThanEqual(ivec3(row), ivec3(0, 1, 2)));
    Double sum = EMPTY_SUM;
    for (int term = 0; term < 3; term++, rows = rows.yzx) {
        Double falling = multiply(m[columns.y + rows.y], m[columns.z + rows.z]);
        Double rising = multiply(m[columns.y + rows.z], m[columns.z + rows.y]);
        sum = add(sum, multiply(m[columns.x + rows.x], subtract(falling, rising)));
    }
    return sum ^ uvec2(0, uint(column + row) << 31);
}

Double matrixDeterminant(Matrix m, int size) {
    Double sum = EMPTY_SUM;
    for (int row = 0; row < size; row++) sum = add(sum, multiply(m[row], cofactor(m, 0, row)));
    return sum;
}

Matrix matrixInverse(Matrix m, int size) {
    Matrix result = m;
    Double whole = matrixDeterminant(m, size);
    for (int element = 0; element < size * size; element++) {
        int column = element / size, row = element % size;
        result[4 * column + row] = divide(cofactor(m, row, column), whole);
    }
    return result;
}

void main() {}
