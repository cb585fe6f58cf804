//! Between directions and places on a cube's faces: OpenGL 4.6, section 8.13.

use rspirv::spirv::Op;

use super::value::Value;

/// The face that a direction meets.
#[derive(Clone, Copy)]
pub struct Face<'a> {
    direction: Value<'a>,
    /// Unit vectors: to its centre, and along s and t.
    normal: Value<'a>,
    axes: [Value<'a>; 2],
}

impl<'a> Face<'a> {
    pub fn new(direction: &[Value<'a>]) -> Self {
        let [x, y, z] = [0, 1, 2].map(|axis| direction[axis].abs());
        let [zero, one] = [0.0, 1.0].map(|number| x.constant(number));
        let on_z = z.compare(Op::FOrdGreaterThanEqual, x.max(y)).select(one, 0.0);
        let on_y = y.compare(Op::FOrdGreaterThanEqual, x).select(one - on_z, 0.0);
        let on = [one - on_y - on_z, on_y, on_z];
        let [x, y, z] =
            [0, 1, 2].map(|axis| direction[axis].compare(Op::FOrdLessThan, 0.0).select(zero - on[axis], on[axis]));
        Self {
            direction: Value::vector(direction),
            normal: Value::vector(&[x, y, z]),
            axes: [Value::vector(&[on_y + z, zero, zero - x]), Value::vector(&[zero, on_y - 1.0, y])],
        }
    }

    /// From 0 to 5.
    pub fn number(&self) -> Value<'a> {
        let [x, y, z] = [0, 1, 2].map(|axis| self.normal.at(axis));
        y.abs() * 2.0 + z.abs() * 4.0 - (x + y + z).min(0.0)
    }

    /// A direction of no length would divide by zero.
    fn distance(&self) -> Value<'a> {
        self.direction.dot(self.normal).max(f32::MIN_POSITIVE)
    }

    /// s and t, from 0 to 1.
    pub fn place(&self) -> Vec<Value<'a>> {
        let distance = self.distance();
        self.axes.iter().map(|&axis| self.direction.dot(axis) / distance * 0.5 + 0.5).collect()
    }

    /// How s and t change as the direction does by `gradient`.
    pub fn gradient(&self, gradient: Value<'a>) -> Value<'a> {
        let distance = self.distance();
        let across = gradient - self.direction * (gradient.dot(self.normal) / distance);
        Value::vector(&self.axes.map(|axis| across.dot(axis) / distance * 0.5))
    }

    /// The direction of s and t. Half a texel beyond an edge, it meets the next face's texel.
    pub fn direction_of(&self, place: &[Value<'a>]) -> Vec<Value<'a>> {
        let [along_s, along_t] = [0, 1].map(|axis| self.axes[axis] * (place[axis] * 2.0 - 1.0));
        let direction = self.normal + along_s + along_t;
        (0..3).map(|axis| direction.at(axis)).collect()
    }

    /// The direction, kept half a texel from the edges of a face of this size.
    pub fn direction_within(&self, size: Value<'a>) -> Vec<Value<'a>> {
        let distance = self.distance();
        let limit = (self.normal.abs() + (size - 1.0) / size) * distance;
        let direction = self.direction.min(limit).max(limit * -1.0);
        (0..3).map(|axis| direction.at(axis)).collect()
    }

    /// Gradients of [`Self::direction_of`], for a step of this length along s, and along t.
    pub fn steps(&self, length: Value<'a>) -> [Value<'a>; 2] {
        self.axes.map(|axis| axis * (length * 2.0))
    }
}
