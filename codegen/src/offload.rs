//! The host's side of a GPU version: the calls of runtime/gpu.h.

use crate::emitter::Emitter;
use crate::kernel::Image;
use crate::region::Reporting;
use crate::text::{emit, value};
use polyopt_model::{Backend, Buffer, Launch, Offload, Type, Version};

const SESSION_TRACE: i64 = 1;
const SESSION_REAL_GPU: i64 = 2;
const SESSION_NEEDS_DOUBLE: i64 = 4;
const SESSION_NEEDS_FLOAT: i64 = 8;

fn launcher_number(backend: Backend) -> i64 {
    match backend {
        Backend::Cuda => 0,
        Backend::OpenCl => 1,
        Backend::Hip => 2,
    }
}

impl Emitter<'_> {
    /// Tries each back end, and returns from the function when one succeeds.
    pub fn offload(&mut self, version: &Version, offload: &Offload, images: &[Image], reporting: Reporting) {
        let uses = |ty| version.body.any_op(|op| op.ty == ty);
        let requirements = [
            (reporting.trace, SESSION_TRACE),
            (offload.real_gpus_only, SESSION_REAL_GPU),
            (uses(Type::Double), SESSION_NEEDS_DOUBLE),
            (uses(Type::Float), SESSION_NEEDS_FLOAT),
        ];
        let flags: i64 = requirements.iter().map(|&(wanted, flag)| i64::from(wanted) * flag).sum();
        for image in images {
            let (next, outer) = (self.f.fresh("backend"), self.scope.clone());
            let names: Vec<String> =
                image.kernels.iter().map(|name| format!("ptr {}", self.module.string(name.as_bytes()))).collect();
            let (code, count) = (self.module.string(&image.code), names.len());
            let names = self.module.data("constant", &format!("[{count} x ptr] [{}]", names.join(", ")));
            let fields = format!(
                "{{ptr, i64, ptr, i64, ptr}} {{ptr {code}, i64 {}, ptr {names}, i64 {count}, ptr null}}",
                image.code.len()
            );
            let (descriptor, backend) = (self.module.data("global", &fields), launcher_number(image.backend));
            let session = self.call(
                "ptr",
                "polyopt_v1_gpu_open",
                &[format!("i64 {backend}"), format!("ptr {descriptor}"), format!("i64 {flags}")],
            );
            self.continue_unless_null(&session, &next);
            self.scope.session = format!("ptr {session}");
            self.session(version, offload, image.backend, reporting);
            self.scope = outer;
            self.f.flow_into(&next);
        }
    }

    fn continue_unless_null(&mut self, pointer: &str, otherwise: &str) {
        let exists = value!(self.f, "icmp ne ptr {pointer}, null");
        self.f.continue_if(&exists, otherwise);
    }

    fn session(&mut self, version: &Version, offload: &Offload, backend: Backend, reporting: Reporting) {
        let (session, failed) = (self.scope.session.clone(), self.f.fresh("failed"));
        self.scope.device_firsts.clear();
        for array in &offload.arrays {
            let host = if array.upload { self.host_pointer(array.buffer, &array.first) } else { "ptr null".into() };
            let (first, bytes) = (self.index(&array.first), self.index(&array.bytes));
            self.scope.device_firsts.push(first);
            self.call("void", "polyopt_v1_gpu_add_array", &[session.clone(), host, format!("i64 {bytes}")]);
        }
        let no_error = self.module.data("constant", "i32 0");
        self.call("void", "polyopt_v1_gpu_add_array", &[session.clone(), format!("ptr {no_error}"), "i64 4".into()]);
        self.launches = 0;
        self.node(&version.body);

        let download = |emitter: &mut Self, array: usize| {
            let copy = emitter.call("ptr", "polyopt_v1_gpu_download", &[session.clone(), format!("i64 {array}")]);
            emitter.continue_unless_null(&copy, &failed);
            copy
        };
        // Only the CPU can leave errno as the original does.
        let flag = download(self, offload.arrays.len());
        let code = value!(self.f, "load i32, ptr {flag}");
        let (is_clean, has_error) = (value!(self.f, "icmp eq i32 {code}, 0"), value!(self.f, "icmp ne i32 {code}, 0"));
        self.when(&has_error, |emitter| emitter.note(reporting, "a square root on the device had a negative argument"));
        self.f.continue_if(&is_clean, &failed);
        for (buffer, kind) in self.unit.plan.buffers.iter().enumerate() {
            if let Buffer::Downloaded { array, .. } = *kind {
                let copy = download(self, array);
                self.scope.buffers.insert(buffer, (copy, self.scope.device_firsts[array].clone()));
            }
        }
        self.announce(reporting, backend.name());
        self.node(&offload.write_back);
        self.call("void", "polyopt_v1_gpu_close", std::slice::from_ref(&session));
        emit!(self.f, "ret i1 true");
        self.f.start(&failed);
        self.call("void", "polyopt_v1_gpu_close", &[session]);
    }

    pub fn launch(&mut self, launch: &Launch) {
        let mut shape: Vec<String> = launch.blocks.iter().map(|blocks| self.index(blocks)).collect();
        shape.extend([launch.threads, 1, 1].map(|threads| threads.to_string()));
        let mut arguments = self.scope.device_firsts.clone();
        for (parameter, name) in self.unit.plan.parameters.iter().zip(self.scope.parameters.clone()) {
            arguments.push(self.widen(parameter.ty, &name));
        }
        arguments.extend(self.locals().into_iter().map(|(_, name)| name));
        let count = format!("i64 {}", arguments.len());
        let [shape, arguments] = [shape, arguments].map(|values| {
            let typed: Vec<String> = values.iter().map(|value| format!("i64 {value}")).collect();
            format!("ptr {}", self.f.frame(&typed))
        });
        self.call(
            "void",
            "polyopt_v1_gpu_launch",
            &[self.scope.session.clone(), format!("i64 {}", self.launches), shape, arguments, count],
        );
        self.launches += 1;
    }
}
