//! The host's side of a GPU version: the calls of runtime/gpu.h.

use crate::emitter::Emitter;
use crate::kernel::Image;
use crate::region::Reporting;
use crate::text::{emit, value};
use polyopt_model::{Backend, Buffer, Launch, Node, Offload, Transfers, Type, Upload, Var, Version};

const SESSION_TRACE: i64 = 1;
const SESSION_REAL_GPU: i64 = 2;
const SESSION_NEEDS_DOUBLE: i64 = 4;
const SESSION_NEEDS_FLOAT: i64 = 8;
const SESSION_FAST_DOUBLE: i64 = 16;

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
        let [cold, passed] = ["cold", "passed"].map(|hint| self.f.fresh(hint));
        offload.warm_up.iter().for_each(|warm_up| self.count_until_warm(warm_up, &cold));
        offload.transfers.checks.iter().for_each(|check| self.require(check, reporting, &passed));
        let flags = self.session_flags(version, offload, reporting);
        for image in images {
            let (next, outer) = (self.f.fresh("backend"), self.scope.clone());
            let arguments = [format!("i64 {}", launcher_number(image.backend)), self.descriptor(image), flags.clone()];
            let session = self.call("ptr", "polyopt_v2_gpu_open", &arguments);
            self.continue_unless_null(&session, &next);
            self.scope.session = format!("ptr {session}");
            self.session(&version.body, &offload.transfers, image.backend, reporting);
            self.scope = outer;
            self.f.flow_into(&next);
        }
        emit!(self.f, "br label {passed}");
        self.f.start(&cold);
        self.note(reporting, "there has been too little work so far to repay starting a GPU");
        self.f.flow_into(&passed);
    }

    /// With their type.
    fn session_flags(&mut self, version: &Version, offload: &Offload, reporting: Reporting) -> String {
        let requirements = [
            (reporting.trace, SESSION_TRACE),
            (offload.real_gpus_only, SESSION_REAL_GPU),
            (version.body.any_op(|op| op.ty == Type::Double || op.device_math().is_some()), SESSION_NEEDS_DOUBLE),
            (version.body.any_op(|op| op.ty == Type::Float), SESSION_NEEDS_FLOAT),
        ];
        let flags: i64 = requirements.iter().map(|&(wanted, flag)| i64::from(wanted) * flag).sum();
        let pays = self.cond(&offload.pays_with_slow_doubles);
        format!("i64 {}", value!(self.f, "select i1 {pays}, i64 {flags}, i64 {}", flags + SESSION_FAST_DOUBLE))
    }

    /// Defines a `struct gpu_image`, and returns the pointer with its type.
    fn descriptor(&mut self, image: &Image) -> String {
        let kernels = Vec::from_iter(image.kernels.iter().map(|kernel| {
            let name = self.module.string(kernel.name.as_bytes());
            let (threads, shared) = (kernel.launch.threads, kernel.launch.shared_bytes(&self.unit.plan.buffers));
            format!("{{ptr, i64, i64}} {{ptr {name}, i64 {threads}, i64 {shared}}}")
        }));
        let (code, bytes, count) = (self.module.string(&image.code), image.code.len(), kernels.len());
        let kernels = self.module.data("constant", &format!("[{count} x {{ptr, i64, i64}}] [{}]", kernels.join(", ")));
        let fields =
            format!("{{ptr, i64, ptr, i64, ptr}} {{ptr {code}, i64 {bytes}, ptr {kernels}, i64 {count}, ptr null}}");
        format!("ptr {}", self.module.data("global", &fields))
    }

    fn continue_unless_null(&mut self, pointer: &str, otherwise: &str) {
        let exists = value!(self.f, "icmp ne ptr {pointer}, null");
        self.f.continue_if(&exists, otherwise);
    }

    fn session(&mut self, body: &Node, transfers: &Transfers, backend: Backend, reporting: Reporting) {
        let (session, failed) = (self.scope.session.clone(), self.f.fresh("failed"));
        self.scope.abandon = failed.clone();
        self.upload(transfers);
        // Kernels get every variable that is in scope.
        self.scope.vars.retain(|var, _| matches!(var, Var::Param(_)));
        self.launches = 0;
        self.node(body);

        self.continue_unless_failed();
        for array in transfers.arrays.iter().filter(|array| array.download) {
            self.bind_host_copy(array.buffer, "download");
        }
        self.announce(reporting, backend.name());
        self.node(&transfers.write_back);
        self.call("void", "polyopt_v2_gpu_close", std::slice::from_ref(&session));
        emit!(self.f, "ret i1 true");
        self.f.start(&failed);
        self.note(reporting, "the device did not finish: it failed, or the data leads to a math error or an exit");
        self.call("void", "polyopt_v2_gpu_close", &[session]);
    }

    /// The last array is the flag for math errors.
    fn upload(&mut self, transfers: &Transfers) {
        let session = self.scope.session.clone();
        self.scope.device_firsts.clear();
        for array in &transfers.arrays {
            let is_in_place = array.upload == Some(Upload::InPlace);
            let host = if is_in_place { self.host_pointer(array.buffer, &array.first) } else { "ptr null".into() };
            let (first, bytes) = (self.index(&array.first), self.index(&array.bytes));
            self.scope.device_firsts.push(first);
            self.call("void", "polyopt_v2_gpu_add_array", &[session.clone(), host, format!("i64 {bytes}")]);
        }
        let no_error = self.module.data("constant", "i32 0");
        self.call("void", "polyopt_v2_gpu_add_array", &[session.clone(), format!("ptr {no_error}"), "i64 4".into()]);

        let gathered = || transfers.arrays.iter().enumerate().filter(|own| own.1.upload == Some(Upload::Gathered));
        gathered().for_each(|(_, array)| self.bind_host_copy(array.buffer, "host_copy"));
        self.node(&transfers.gather);
        for (position, _) in gathered() {
            self.call("void", "polyopt_v2_gpu_upload", &[session.clone(), format!("i64 {position}")]);
        }
    }

    fn device_arrays(&self) -> impl Iterator<Item = usize> {
        self.unit
            .plan
            .offload()
            .into_iter()
            .flat_map(|(_, offload)| &offload.transfers.arrays)
            .map(|array| array.buffer)
    }

    /// What a function of the launcher returns for an array, unless the session has failed.
    fn host_copy(&mut self, position: usize, function: &str) -> String {
        let arguments = [self.scope.session.clone(), format!("i64 {position}")];
        let copy = self.call("ptr", &format!("polyopt_v2_gpu_{function}"), &arguments);
        self.continue_unless_null(&copy, &self.scope.abandon.clone());
        copy
    }

    fn bind_host_copy(&mut self, buffer: usize, function: &str) {
        let position = self.device_arrays().position(|own| own == buffer);
        let Some((position, copy)) = position.zip(self.unit.plan.host_copy_of(buffer)) else { return };
        let pointer = self.host_copy(position, function);
        self.scope.buffers.insert(copy, (pointer, self.scope.device_firsts[position].clone()));
    }

    /// Only the CPU can leave errno as the original does.
    fn continue_unless_failed(&mut self) {
        let flag = self.host_copy(self.device_arrays().count(), "download");
        let code = value!(self.f, "load i32, ptr {flag}");
        let is_clean = value!(self.f, "icmp eq i32 {code}, 0");
        self.f.continue_if(&is_clean, &self.scope.abandon.clone());
    }

    pub fn download(&mut self, copy: usize) {
        // After a math error, the values may never end a loop.
        let may_fail = |body: &Node| body.any_op(|op| op.sets_errno() || op.device_math().is_some());
        if self.unit.plan.offload().is_some_and(|(body, _)| may_fail(body)) {
            self.continue_unless_failed();
        }
        if let Buffer::HostCopy { of, .. } = self.unit.plan.buffers[copy] {
            self.bind_host_copy(of, "download");
        }
    }

    pub fn launch(&mut self, launch: &Launch) {
        let shape: Vec<String> = launch.blocks.iter().map(|blocks| self.index(blocks)).collect();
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
            "polyopt_v2_gpu_launch",
            &[self.scope.session.clone(), format!("i64 {}", self.launches), shape, arguments, count],
        );
        self.launches += 1;
    }
}
