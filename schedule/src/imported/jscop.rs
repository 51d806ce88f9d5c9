//! The fields of Polly's JSCoP format.

use serde::{Deserialize, Serialize};

/// Fields are in the order in which Polly writes them.
#[derive(Serialize, Deserialize)]
pub struct Jscop {
    #[serde(default)]
    pub(super) arrays: Vec<JscopArray>,
    pub(super) context: String,
    #[serde(default)]
    pub name: String,
    pub(super) statements: Vec<JscopStatement>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct JscopArray {
    pub name: String,
    pub sizes: Vec<String>,
    pub r#type: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct JscopStatement {
    #[serde(default)]
    pub accesses: Vec<JscopAccess>,
    pub domain: String,
    #[serde(default)]
    pub name: String,
    pub schedule: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct JscopAccess {
    pub kind: String,
    pub relation: String,
}
