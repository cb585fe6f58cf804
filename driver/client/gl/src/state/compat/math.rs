//! Four-by-four matrices, in columns as GL keeps them.

use std::array::from_fn;
use std::ops::Mul;

pub type Vector = [f32; 4];

pub fn dot<const N: usize>(a: [f32; N], b: [f32; N]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn xyz(vector: Vector) -> [f32; 3] {
    [vector[0], vector[1], vector[2]]
}

pub fn extend([x, y, z]: [f32; 3], w: f32) -> Vector {
    [x, y, z, w]
}

pub fn cross(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// The zero vector stays zero.
pub fn normalize(vector: [f32; 3]) -> [f32; 3] {
    let length = dot(vector, vector).sqrt();
    if length > 0.0 { vector.map(|value| value / length) } else { vector }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Matrix(pub [Vector; 4]);

impl Matrix {
    pub const IDENTITY: Self = Self::scale([1.0; 3]);

    pub const fn scale([x, y, z]: [f32; 3]) -> Self {
        Self([[x, 0.0, 0.0, 0.0], [0.0, y, 0.0, 0.0], [0.0, 0.0, z, 0.0], [0.0, 0.0, 0.0, 1.0]])
    }

    pub fn rotation(degrees: f32, axis: [f32; 3]) -> Self {
        if axis == [0.0; 3] {
            return Self::IDENTITY;
        }
        let axis = normalize(axis);
        let (sine, cosine) = f64::from(degrees).to_radians().sin_cos();
        let (sine, cosine) = (sine as f32, cosine as f32);
        let mut matrix = Self::IDENTITY;
        for (index, column) in matrix.0[..3].iter_mut().enumerate() {
            let (unit, along) = (xyz(*column), axis[index]);
            let across = cross(axis, unit);
            *column =
                extend(from_fn(|i| axis[i] * along + (unit[i] - axis[i] * along) * cosine + across[i] * sine), 0.0);
        }
        matrix
    }

    pub fn from_elements(element: impl Fn(usize) -> f32) -> Self {
        Self(from_fn(|column| from_fn(|row| element(column * 4 + row))))
    }

    pub fn elements(&self) -> [f32; 16] {
        from_fn(|index| self.0[index / 4][index % 4])
    }

    pub fn transpose(&self) -> Self {
        Self(from_fn(|column| from_fn(|row| self.0[row][column])))
    }

    /// By Gauss-Jordan elimination. A singular matrix, whose inverse GL leaves undefined, gives the identity.
    pub fn inverse(&self) -> Self {
        let mut lines: [[f64; 8]; 4] =
            from_fn(|line| from_fn(|i| if i < 4 { self.0[line][i] } else { Self::IDENTITY.0[line][i - 4] }.into()));
        for step in 0..4 {
            let best = (step..4).max_by(|&a, &b| lines[a][step].abs().total_cmp(&lines[b][step].abs()));
            lines.swap(step, best.unwrap_or(step));
            if lines[step][step] == 0.0 {
                return Self::IDENTITY;
            }
            let pivot = lines[step].map(|value| value / lines[step][step]);
            lines = lines.map(|line| from_fn(|i| line[i] - line[step] * pivot[i]));
            lines[step] = pivot;
        }
        Self(lines.map(|line| from_fn(|i| line[i + 4] as f32)))
    }

    /// The inverse transpose of the upper three-by-three, which transforms normals.
    pub fn for_normals(&self) -> Self {
        let [x, y, z, _] = self.0.map(xyz);
        let cofactors = [cross(y, z), cross(z, x), cross(x, y)];
        let determinant = dot(x, cofactors[0]);
        if determinant == 0.0 {
            return Self::IDENTITY;
        }
        let [x, y, z] = cofactors.map(|column| extend(column.map(|value| value / determinant), 0.0));
        Self([x, y, z, Self::IDENTITY.0[3]])
    }

    /// Carries a plane's equation into the space that this matrix maps to.
    pub fn transform_plane(&self, plane: Vector) -> Vector {
        self.inverse().0.map(|column| dot(plane, column))
    }
}

impl Mul<Vector> for &Matrix {
    type Output = Vector;

    #[inline(always)]
    fn mul(self, [x, y, z, w]: Vector) -> Vector {
        let [a, b, c, d] = &self.0;
        from_fn(|row| a[row] * x + b[row] * y + c[row] * z + d[row] * w)
    }
}

impl Mul<&Matrix> for &Matrix {
    type Output = Matrix;

    #[inline]
    fn mul(self, other: &Matrix) -> Matrix {
        let [a, b, c, d] = other.0;
        Matrix([self * a, self * b, self * c, self * d])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(a: &[f32], b: &[f32]) {
        assert!(a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-5), "{a:?} is not {b:?}");
    }

    #[test]
    fn a_quarter_turn_about_z_takes_x_to_y() {
        assert_close(&(&Matrix::rotation(90.0, [0.0, 0.0, 2.0]) * [1.0, 0.0, 0.0, 1.0]), &[0.0, 1.0, 0.0, 1.0]);
    }

    #[test]
    fn the_inverse_undoes_a_matrix_and_agrees_with_the_normal_matrix() {
        let turned = &Matrix::rotation(90.0, [1.0, 2.0, 3.0]) * &Matrix::scale([2.0, 3.0, 4.0]);
        let matrix = Matrix([turned.0[0], turned.0[1], turned.0[2], [5.0, 6.0, 7.0, 1.0]]);
        assert_close(&(&matrix.inverse() * &matrix).elements(), &Matrix::IDENTITY.elements());
        assert_close(&matrix.for_normals().elements(), &turned.inverse().transpose().elements());
    }
}
