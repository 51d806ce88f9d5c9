//! Reads the arrays that the driver saves: their bytes, one array after another.

use super::compare::Array;
use anyhow::Result;
use ndarray::ArrayD;
use serde::Deserialize;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

#[derive(Deserialize)]
pub struct Layout {
    pub name: String,
    pub shape: Vec<usize>,
    element: RawElement,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum RawElement {
    Double,
    Float,
    Int,
    Char,
}

pub fn read_raw(path: &Path, layouts: &[Layout]) -> Result<Vec<Array>> {
    let mut file = File::open(path)?;
    let read_array = |layout: &Layout| {
        let count = layout.shape.iter().product();
        let values = match layout.element {
            RawElement::Double => read_values(&mut file, count, f64::from_ne_bytes),
            RawElement::Float => read_values(&mut file, count, f32::from_ne_bytes),
            RawElement::Int => read_values(&mut file, count, i32::from_ne_bytes),
            RawElement::Char => read_values(&mut file, count, u8::from_ne_bytes),
        }?;
        Ok(Array { name: layout.name.clone(), values: ArrayD::from_shape_vec(layout.shape.clone(), values)? })
    };
    layouts.iter().map(read_array).collect()
}

fn read_values<T: Into<f64>, const SIZE: usize>(
    file: &mut File,
    count: usize,
    decode: impl Fn([u8; SIZE]) -> T,
) -> io::Result<Vec<f64>> {
    let mut elements = vec![[0; SIZE]; count];
    file.read_exact(elements.as_flattened_mut())?;
    Ok(elements.into_iter().map(|bytes| decode(bytes).into()).collect())
}
