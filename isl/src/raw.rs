//! isl's C functions as methods on owned handles. All of isl's `unsafe` is here.
//!
//! Safety rests on isl's conventions: every function accepts null for an object and then returns null or
//! an error value; `take` arguments are consumed and `keep` arguments are not; and positions are checked.
//! Handles are neither `Send` nor `Sync`, and each thread's context is never freed.

use crate::{Error, Result};
use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::mem::ManuallyDrop;

type Pointer = *mut c_void;

pub const PARAM: c_int = 1;
pub const IN: c_int = 2;
pub const SET: c_int = 3;
pub const DIV: c_int = 4;
pub const BAND_NODE: c_int = 0;
const NO_ERROR: c_int = 0;

unsafe extern "C" {
    safe fn isl_ctx_alloc() -> Pointer;
    safe fn isl_version() -> *const c_char;
}

thread_local! {
    static CONTEXT: Ctx = new_context();
}

fn new_context() -> Ctx {
    const CONTINUE_SILENTLY: c_int = 1;
    const COEFFICIENT_LIMIT: c_int = 20;
    let ctx = Ctx(isl_ctx_alloc());
    ctx.on_error(CONTINUE_SILENTLY);
    ctx.max_coefficient(COEFFICIENT_LIMIT);
    ctx.max_constant_term(COEFFICIENT_LIMIT);
    ctx.maximize_band_depth(1);
    ctx
}

/// Such as `isl-0.25-IMath-32`.
pub fn version() -> String {
    String::wrap(isl_version()).trim().into()
}

/// Allows this thread so many more isl operations, and forgets an earlier error.
pub fn set_budget(operations: u64) {
    ctx().reset_error();
    ctx().reset_operations();
    ctx().set_max_operations(operations);
}

/// The error, if any step since the budget was set has failed.
pub fn status() -> Result<()> {
    if ctx().last_error() == NO_ERROR {
        return Ok(());
    }
    let message = ctx().last_message();
    // A spent budget can surface as another error; only then does a fresh allocation fail too.
    Err(if is_spent() { Error::Budget } else { Error::Failed(message) })
}

/// Whether the budget is spent.
fn is_spent() -> bool {
    Val::int(ctx(), 0).0.is_null()
}

/// How many operations have run since the budget was set. isl tells only whether a limit has been reached.
fn operations_so_far(context: Ctx, budget: u64) -> u64 {
    let (mut reached, mut open) = (0, budget);
    while open > reached + 1 {
        let limit = reached + (open - reached) / 2;
        context.set_max_operations(limit);
        if is_spent() { reached = limit } else { open = limit }
    }
    context.set_max_operations(budget);
    context.reset_error();
    reached
}

/// Runs a step that may fail by its nature, or need more than its share of operations, and forgets its
/// failure unless the whole budget is spent.
pub fn attempt<T>(operations: u64, step: impl FnOnce() -> T) -> Result<Option<T>> {
    status()?;
    let (context, budget) = (ctx(), ctx().max_operations());
    context.set_max_operations(budget.min(operations.saturating_add(operations_so_far(context, budget))));
    let succeeded = Some(step()).filter(|_| context.last_error() == NO_ERROR);
    context.reset_error();
    context.set_max_operations(budget);
    if is_spent() { Err(Error::Budget) } else { Ok(succeeded) }
}

#[derive(Clone, Copy)]
pub struct Ctx(Pointer);

pub fn ctx() -> Ctx {
    CONTEXT.with(|context| *context)
}

/// How a Rust value is passed to isl: by value it is given away, by reference it is lent.
trait Argument {
    type C;
    fn pass(self) -> Self::C;
}

trait Returned {
    type C;
    fn wrap(value: Self::C) -> Self;
}

macro_rules! plain {
    ($($ty:ty),*) => {$(
        impl Argument for $ty {
            type C = $ty;
            fn pass(self) -> $ty { self }
        }
        impl Returned for $ty {
            type C = $ty;
            fn wrap(value: $ty) -> $ty { value }
        }
    )*};
}
plain!(c_int, c_uint, c_long, c_ulong, ());

impl Argument for Ctx {
    type C = Pointer;
    fn pass(self) -> Pointer {
        self.0
    }
}

impl Argument for &CString {
    type C = *const c_char;
    fn pass(self) -> *const c_char {
        self.as_ptr()
    }
}

impl Returned for String {
    type C = *const c_char;
    fn wrap(text: *const c_char) -> String {
        // SAFETY: isl returns null or a terminated string that outlives the call.
        if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
    }
}

/// A string that isl allocated for the caller.
pub struct Text(pub String);

impl Returned for Text {
    type C = *mut c_char;
    fn wrap(text: *mut c_char) -> Text {
        unsafe extern "C" {
            fn free(block: *mut c_void);
        }
        let copy = String::wrap(text);
        // SAFETY: the string came from `malloc`, or is null.
        unsafe { free(text.cast()) };
        Text(copy)
    }
}

impl Returned for Result<bool> {
    type C = c_int;
    fn wrap(value: c_int) -> Result<bool> {
        Result::<c_uint>::wrap(value).map(|value| value != 0)
    }
}

impl Returned for Result<c_uint> {
    type C = c_int;
    fn wrap(value: c_int) -> Result<c_uint> {
        status()?;
        c_uint::try_from(value).map_err(|_| Error::Failed("an earlier step gave no result".into()))
    }
}

macro_rules! handles {
    ($($name:ident $copy:ident $free:ident;)*) => {$(
        pub struct $name(Pointer);
        unsafe extern "C" {
            fn $copy(object: Pointer) -> Pointer;
            fn $free(object: Pointer) -> Pointer;
        }
        impl Clone for $name {
            // SAFETY: the handle owns a reference or is null.
            fn clone(&self) -> $name { $name(unsafe { $copy(self.0) }) }
        }
        impl Drop for $name {
            // SAFETY: the handle owns a reference or is null.
            fn drop(&mut self) { unsafe { $free(self.0) }; }
        }
        impl Argument for $name {
            type C = Pointer;
            fn pass(self) -> Pointer { ManuallyDrop::new(self).0 }
        }
        impl Argument for &$name {
            type C = Pointer;
            fn pass(self) -> Pointer { self.0 }
        }
        impl Returned for $name {
            type C = Pointer;
            fn wrap(object: Pointer) -> $name { $name(object) }
        }
    )*};
}

handles! {
    Val isl_val_copy isl_val_free;
    Space isl_space_copy isl_space_free;
    Aff isl_aff_copy isl_aff_free;
    PwAff isl_pw_aff_copy isl_pw_aff_free;
    Constraint isl_constraint_copy isl_constraint_free;
    Constraints isl_constraint_list_copy isl_constraint_list_free;
    BasicSet isl_basic_set_copy isl_basic_set_free;
    BasicSets isl_basic_set_list_copy isl_basic_set_list_free;
    RawSet isl_set_copy isl_set_free;
    Map isl_map_copy isl_map_free;
    Maps isl_map_list_copy isl_map_list_free;
    MultiAff isl_multi_aff_copy isl_multi_aff_free;
    PwMultiAff isl_pw_multi_aff_copy isl_pw_multi_aff_free;
    UnionSet isl_union_set_copy isl_union_set_free;
    UnionMap isl_union_map_copy isl_union_map_free;
    Requirements isl_schedule_constraints_copy isl_schedule_constraints_free;
    Schedule isl_schedule_copy isl_schedule_free;
    Node isl_schedule_node_copy isl_schedule_node_free;
}

impl PwMultiAff {
    pub fn pieces(&self) -> Result<Vec<(RawSet, MultiAff)>> {
        type Pieces = Vec<(RawSet, MultiAff)>;
        type Visit = unsafe extern "C" fn(Pointer, Pointer, *mut Pieces) -> c_int;
        #[expect(improper_ctypes, reason = "isl only hands the last pointer back")]
        unsafe extern "C" {
            fn isl_pw_multi_aff_foreach_piece(function: Pointer, visit: Visit, pieces: *mut Pieces) -> c_int;
        }
        unsafe extern "C" fn keep(set: Pointer, values: Pointer, pieces: *mut Pieces) -> c_int {
            // SAFETY: this is the vector below, which nothing else uses during the call. isl gives both objects away.
            unsafe { &mut *pieces }.push((RawSet(set), MultiAff(values)));
            0
        }
        let mut pieces = Vec::new();
        // SAFETY: the declaration mirrors isl's header.
        Result::<c_uint>::wrap(unsafe { isl_pw_multi_aff_foreach_piece(self.0, keep, &raw mut pieces) })?;
        Ok(pieces)
    }
}

/// Declares C functions as methods. `take` and `keep` say what isl does with the receiver; `new` has none.
macro_rules! methods {
    ($($owner:ident { $($mode:ident $name:ident = $c:ident($($arg:ident: $ty:ty),*) -> $result:ty;)* })*) => {$(
        impl $owner {$(
            methods!(@$mode $name $c ($($arg: $ty),*) $result);
        )*}
    )*};
    (@take $name:ident $c:ident ($($arg:ident: $ty:ty),*) $result:ty) => {
        pub fn $name(self, $($arg: $ty),*) -> $result {
            methods!(@call $c (self => Pointer $(, $arg => <$ty as Argument>::C)*) $result)
        }
    };
    (@keep $name:ident $c:ident ($($arg:ident: $ty:ty),*) $result:ty) => {
        pub fn $name(&self, $($arg: $ty),*) -> $result {
            methods!(@call $c (self => Pointer $(, $arg => <$ty as Argument>::C)*) $result)
        }
    };
    (@new $name:ident $c:ident ($($arg:ident: $ty:ty),*) $result:ty) => {
        pub fn $name($($arg: $ty),*) -> $result {
            methods!(@call $c ($($arg => <$ty as Argument>::C),*) $result)
        }
    };
    (@call $c:ident ($($value:expr => $passed:ty),*) $result:ty) => {{
        unsafe extern "C" {
            fn $c($(_: $passed),*) -> <$result as Returned>::C;
        }
        // SAFETY: the declaration below mirrors isl's header; see the top of this file.
        Returned::wrap(unsafe { $c($($value.pass()),*) })
    }};
}

methods! {
    Ctx {
        take on_error = isl_options_set_on_error(mode: c_int) -> c_int;
        take max_coefficient = isl_options_set_schedule_max_coefficient(limit: c_int) -> c_int;
        take max_constant_term = isl_options_set_schedule_max_constant_term(limit: c_int) -> c_int;
        take maximize_band_depth = isl_options_set_schedule_maximize_band_depth(on: c_int) -> c_int;
        take last_message = isl_ctx_last_error_msg() -> String;
        take last_error = isl_ctx_last_error() -> c_int;
        take reset_error = isl_ctx_reset_error() -> ();
        take reset_operations = isl_ctx_reset_operations() -> ();
        take max_operations = isl_ctx_get_max_operations() -> c_ulong;
        take set_max_operations = isl_ctx_set_max_operations(most: c_ulong) -> ();
    }
    Val {
        new int = isl_val_int_from_si(ctx: Ctx, value: c_long) -> Val;
        take times = isl_val_mul(other: Val) -> Val;
        keep compare = isl_val_cmp_si(other: c_long) -> c_int;
        keep is_int = isl_val_is_int() -> Result<bool>;
        keep numerator = isl_val_get_num_si() -> c_long;
    }
    Space {
        new params = isl_space_params_alloc(ctx: Ctx, count: c_uint) -> Space;
        take named = isl_space_set_dim_name(kind: c_int, position: c_uint, name: &CString) -> Space;
    }
    Aff {
        new zero = isl_aff_zero_on_domain_space(space: Space) -> Aff;
        take with_constant = isl_aff_set_constant_val(value: Val) -> Aff;
        take with_coefficient = isl_aff_set_coefficient_val(kind: c_int, position: c_int, value: Val) -> Aff;
        take piecewise = isl_pw_aff_from_aff() -> PwAff;
        keep count = isl_aff_dim(kind: c_int) -> Result<c_uint>;
        keep name = isl_aff_get_dim_name(kind: c_int, position: c_uint) -> String;
        keep constant = isl_aff_get_constant_val() -> Val;
        keep coefficient = isl_aff_get_coefficient_val(kind: c_int, position: c_int) -> Val;
        keep denominator = isl_aff_get_denominator_val() -> Val;
        keep division = isl_aff_get_div(position: c_int) -> Aff;
    }
    PwAff {
        take plus = isl_pw_aff_add(other: PwAff) -> PwAff;
        take scaled = isl_pw_aff_scale_val(factor: Val) -> PwAff;
        take divided = isl_pw_aff_scale_down_val(divisor: Val) -> PwAff;
        take floor = isl_pw_aff_floor() -> PwAff;
        take smaller = isl_pw_aff_min(other: PwAff) -> PwAff;
        take larger = isl_pw_aff_max(other: PwAff) -> PwAff;
        take choose = isl_pw_aff_cond(then: PwAff, otherwise: PwAff) -> PwAff;
        take non_negative = isl_pw_aff_nonneg_set() -> RawSet;
        take zero_set = isl_pw_aff_zero_set() -> RawSet;
    }
    Constraint {
        keep is_equality = isl_constraint_is_equality() -> Result<bool>;
        keep aff = isl_constraint_get_aff() -> Aff;
    }
    Constraints {
        keep count = isl_constraint_list_size() -> Result<c_uint>;
        keep at = isl_constraint_list_get_at(position: c_int) -> Constraint;
    }
    BasicSet {
        take into_set = isl_set_from_basic_set() -> RawSet;
        keep is_empty = isl_basic_set_is_empty() -> Result<bool>;
        keep constraints = isl_basic_set_get_constraint_list() -> Constraints;
    }
    BasicSets {
        keep count = isl_basic_set_list_size() -> Result<c_uint>;
        keep at = isl_basic_set_list_get_at(position: c_int) -> BasicSet;
    }
    RawSet {
        new universe = isl_set_universe(space: Space) -> RawSet;
        new empty = isl_set_empty(space: Space) -> RawSet;
        take intersect = isl_set_intersect(other: RawSet) -> RawSet;
        take restrict = isl_set_intersect_params(other: RawSet) -> RawSet;
        keep piece_count = isl_set_n_basic_set() -> c_int;
        take union = isl_set_union(other: RawSet) -> RawSet;
        take subtract = isl_set_subtract(other: RawSet) -> RawSet;
        take gist = isl_set_gist(context: RawSet) -> RawSet;
        take coalesce = isl_set_coalesce() -> RawSet;
        take detect_equalities = isl_set_detect_equalities() -> RawSet;
        take remove_redundancies = isl_set_remove_redundancies() -> RawSet;
        take compute_divs = isl_set_compute_divs() -> RawSet;
        take remove_divs = isl_set_remove_divs() -> RawSet;
        take remove_unknown_divs = isl_set_remove_unknown_divs() -> RawSet;
        take simple_hull = isl_set_simple_hull() -> BasicSet;
        take affine_hull = isl_set_affine_hull() -> BasicSet;
        take indicator = isl_set_indicator_function() -> PwAff;
        take project_out = isl_set_project_out(kind: c_int, first: c_uint, count: c_uint) -> RawSet;
        take named = isl_set_set_dim_name(kind: c_int, position: c_uint, name: &CString) -> RawSet;
        take drop_unused_params = isl_set_drop_unused_params() -> RawSet;
        take params = isl_set_params() -> RawSet;
        take with_tuple = isl_set_from_params() -> RawSet;
        take add_dims = isl_set_add_dims(kind: c_int, count: c_uint) -> RawSet;
        take equate = isl_set_equate(kind: c_int, position: c_int, other_kind: c_int, other: c_int) -> RawSet;
        take lexmin = isl_set_lexmin() -> RawSet;
        take dim_max = isl_set_dim_max_val(position: c_int) -> Val;
        take tuple_named = isl_set_set_tuple_name(name: &CString) -> RawSet;
        take into_union = isl_union_set_from_set() -> UnionSet;
        take into_range = isl_map_from_range() -> Map;
        keep count = isl_set_dim(kind: c_int) -> Result<c_uint>;
        keep name = isl_set_get_dim_name(kind: c_int, position: c_uint) -> String;
        keep find = isl_set_find_dim_by_name(kind: c_int, name: &CString) -> c_int;
        keep is_empty = isl_set_is_empty() -> Result<bool>;
        keep involves_locals = isl_set_involves_locals() -> Result<bool>;
        keep is_subset = isl_set_is_subset(other: &RawSet) -> Result<bool>;
        keep basic_sets = isl_set_get_basic_set_list() -> BasicSets;
        take into_function = isl_pw_multi_aff_from_set() -> PwMultiAff;
        take flatten = isl_set_flatten() -> RawSet;
        keep text = isl_set_to_str() -> Text;
        new read = isl_set_read_from_str(ctx: Ctx, text: &CString) -> RawSet;
    }
    Map {
        take move_dims = isl_map_move_dims(to: c_int, at: c_uint, from: c_int, first: c_uint, count: c_uint) -> Map;
        take tuple_named = isl_map_set_tuple_name(kind: c_int, name: &CString) -> Map;
        take lexmin = isl_map_lexmin() -> Map;
        take into_union = isl_union_map_from_map() -> UnionMap;
        take flat_wrap = isl_map_wrap() -> RawSet;
        keep count = isl_map_dim(kind: c_int) -> Result<c_uint>;
        keep tuple_name = isl_map_get_tuple_name(kind: c_int) -> String;
    }
    Maps {
        keep count = isl_map_list_size() -> Result<c_uint>;
        keep at = isl_map_list_get_at(position: c_int) -> Map;
    }
    MultiAff {
        keep at = isl_multi_aff_get_at(position: c_int) -> Aff;
    }
    UnionSet {
        new empty = isl_union_set_empty_ctx(ctx: Ctx) -> UnionSet;
        take union = isl_union_set_union(other: UnionSet) -> UnionSet;
        take requirements = isl_schedule_constraints_on_domain() -> Requirements;
        take universe = isl_union_set_universe() -> UnionSet;
        take into_domain = isl_union_map_from_domain() -> UnionMap;
        new read = isl_union_set_read_from_str(ctx: Ctx, text: &CString) -> UnionSet;
    }
    UnionMap {
        new empty = isl_union_map_empty_ctx(ctx: Ctx) -> UnionMap;
        take union = isl_union_map_union(other: UnionMap) -> UnionMap;
        take restrict = isl_union_map_intersect_domain(domain: UnionSet) -> UnionMap;
        take only_map = isl_map_from_union_map() -> Map;
        keep maps = isl_union_map_get_map_list() -> Maps;
        new read = isl_union_map_read_from_str(ctx: Ctx, text: &CString) -> UnionMap;
    }
    Requirements {
        take validity = isl_schedule_constraints_set_validity(dependences: UnionMap) -> Requirements;
        take proximity = isl_schedule_constraints_set_proximity(dependences: UnionMap) -> Requirements;
        take schedule = isl_schedule_constraints_compute_schedule() -> Schedule;
    }
    Schedule {
        keep root = isl_schedule_get_root() -> Node;
        keep domain = isl_schedule_get_domain() -> UnionSet;
        keep map = isl_schedule_get_map() -> UnionMap;
        new read = isl_schedule_read_from_str(ctx: Ctx, text: &CString) -> Schedule;
    }
    Node {
        take child = isl_schedule_node_child(position: c_int) -> Node;
        keep kind = isl_schedule_node_get_type() -> c_int;
        keep is_permutable = isl_schedule_node_band_get_permutable() -> Result<bool>;
        keep members = isl_schedule_node_band_n_member() -> Result<c_uint>;
        keep band = isl_schedule_node_band_get_partial_schedule_union_map() -> UnionMap;
    }
}
