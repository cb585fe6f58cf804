// Constant folding that glslang lacks or gets wrong.

#pragma once

#include <new>
#include <vector>

#include "glslang/Include/intermediate.h"

namespace mgpipe {

using namespace glslang;

// A square matrix without one of its columns and one of its rows.
inline std::vector<double> submatrix(const std::vector<double>& matrix, int size, int column, int row) {
    std::vector<double> rest;
    for (int index = 0; index < size * size; ++index)
        if (index / size != column && index % size != row)
            rest.push_back(matrix[index]);
    return rest;
}

inline double determinant(const std::vector<double>& matrix, int size);

inline double cofactor(const std::vector<double>& matrix, int size, int column, int row) {
    const double sign = (column + row) % 2 == 0 ? 1 : -1;
    return sign * determinant(submatrix(matrix, size, column, row), size - 1);
}

inline double determinant(const std::vector<double>& matrix, int size) {
    double sum = size == 0 ? 1 : 0;
    for (int row = 0; row < size; ++row)
        sum += matrix[row] * cofactor(matrix, size, 0, row);
    return sum;
}

// A constant that also folds the functions of one matrix.
class Constant : public TIntermConstantUnion {
public:
    // Puts one in the place of a node of glslang's, which the parser's stack points to. It keeps only the scalars
    // that its type has: a folded `==` or `!=` has as many as its operands, and so differs from every other bool.
    static void replace(TIntermConstantUnion& node) {
        static_assert(sizeof(Constant) == sizeof(TIntermConstantUnion));
        const TConstUnionArray& all = node.getConstArray();
        const bool padded = node.isScalar() && all.size() > 1;
        const TConstUnionArray scalars = padded ? TConstUnionArray(all, 0, 1) : all;
        TType type;
        type.shallowCopy(node.getType());
        const TSourceLoc where = node.getLoc();
        const bool literal = node.isLiteral();
        // Nodes live in the pool, and are never destroyed.
        Constant& constant = *::new (&node) Constant(scalars, type);
        constant.setLoc(where);
        if (literal)
            constant.setLiteral();
    }

    using TIntermConstantUnion::fold;

    TIntermTyped* fold(TOperator op, const TType& returnType) const override {
        if (op != EOpTranspose && op != EOpDeterminant && op != EOpMatrixInverse)
            return TIntermConstantUnion::fold(op, returnType);
        const int rows = getMatrixRows(), columns = getMatrixCols();
        std::vector<double> matrix;
        for (int index = 0; index < rows * columns; ++index)
            matrix.push_back(getConstArray()[index].getDConst());

        TConstUnionArray scalars(returnType.computeNumComponents());
        for (int index = 0; index < scalars.size(); ++index) {
            // Each scalar of a result that is a matrix comes from the place across the diagonal.
            const int column = index % columns, row = index / columns;
            if (op == EOpTranspose)
                scalars[index].setDConst(matrix[column * rows + row]);
            else if (op == EOpMatrixInverse)
                scalars[index].setDConst(cofactor(matrix, rows, column, row) / determinant(matrix, rows));
            else
                scalars[index].setDConst(determinant(matrix, rows));
        }
        auto* result = new TIntermConstantUnion(scalars, returnType);
        result->getWritableType().getQualifier().storage = EvqConst;
        result->setLoc(getLoc());
        return result;
    }

private:
    Constant(const TConstUnionArray& scalars, const TType& type) : TIntermConstantUnion(scalars, type) {}
};

} // namespace mgpipe
