// Opens each driver once in a process, chooses a device for an image, and loads the image there once.
#include "backend.h"
#include "process.h"

struct driver polyopt_v2_drivers[BACKEND_COUNT];
struct lock polyopt_v2_loading;
i32 polyopt_v2_driver_process;

enum { ANY_DEVICE = -1 };

// A driver's threads do not survive a fork, so a call from the child would wait for them for ever.
static const char FORKED[] = "the driver belongs to the process that this one was forked from";

// After a reset.
static void forget_kept_arrays(struct device *device) {
  acquire(&device->keeping);
  while (device->kept_count > 0)
    free(device->kept[--device->kept_count].host_block);
  release(&device->keeping);
}

static _Bool is_forked_child(void) {
  i32 self = getpid(), owner = 0;
  __atomic_compare_exchange_n(&polyopt_v2_driver_process, &owner, self, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return owner != 0 && owner != self;
}

// Each shared library has a launcher of its own. Another one, or the program itself, may have started the driver.
static _Bool may_be_inherited(const char *names) {
  if (!(process_status(STAT_FLAGS) & FORKED_WITHOUT_EXEC))
    return 0;
  for (const char *name = names; *name; name += strlen(name) + 1)
    if (dlopen(name, BIND_LAZILY | ONLY_IF_LOADED))
      return 1;
  return 0;
}

static void *open_library(const char *names, struct reason *failure) {
  struct reason first_cause = {0};
  for (const char *name = names; *name; name += strlen(name) + 1) {
    void *library = dlopen(name, BIND_LAZILY);
    if (library)
      return library;
    const char *cause = dlerror();
    fail(&first_cause, cause ? cause : name);
  }
  say(failure, "no driver: ");
  say(failure, first_cause.text);
  return NULL;
}

static void start_driver(const struct backend *backend, struct driver *driver) {
  driver->was_tried = 1;
  if (may_be_inherited(backend->library_names)) {
    fail(&driver->failure, FORKED);
    return;
  }
  void *library = open_library(backend->library_names, &driver->failure);
  if (!library)
    return;
  backend->start(driver, library);
  if (driver->device_count == 0)
    fail(&driver->failure, "no device");
}

static i64 requested_device(i64 device_count, struct reason *failure) {
  const char *text = getenv("POLYOPT_DEVICE");
  if (!text || !*text)
    return ANY_DEVICE;
  i64 index = 0;
  const char *digit = text;
  for (; *digit >= '0' && *digit <= '9' && index < device_count; digit++)
    index = 10 * index + (*digit - '0');
  if (*digit || index >= device_count) {
    say(failure, "POLYOPT_DEVICE is '");
    say(failure, text);
    say_number(failure, "', but the devices are 0 to ", device_count - 1);
  }
  return index;
}

static void notice_reset(const struct backend *backend, struct device *device, struct reason *failure) {
  if (backend->was_reset && backend->was_reset(device, failure)) {
    device->resets++;
    forget_kept_arrays(device);
  }
}

static _Bool load_on_device(const struct gpu_session *session, struct module *module, struct driver *driver,
                            i64 index, _Bool was_requested) {
  const struct backend *backend = session->backend;
  struct reason failure = {0};
  module->device = &driver->devices[index];
  backend->inspect(module->device, session->flags, &failure);
  if (module->device->has_watchdog && (session->flags & SESSION_REAL_GPU) && !was_requested)
    fail(&failure, "its watchdog would end a long kernel, and the program's own work there");
  for (i64 kernel = 0; kernel < session->image->kernel_count; kernel++)
    ensure_block_fits(&session->image->kernels[kernel], module->device->max_threads, module->device->shared_bytes,
                      &failure);
  if (!failed(&failure))
    notice_reset(backend, module->device, &failure);
  module->resets = module->device->resets;
  if (!failed(&failure))
    backend->load(module, session->image, session->flags, &failure);
  if (!failed(&failure)) {
    module->device->is_in_use = 1;
    return 1;
  }

  struct reason note = {0};
  say_number(&note, "passed over device ", index);
  say(&note, " (");
  say(&note, module->device->name);
  say(&note, "): ");
  say(&note, failure.text);
  print_note(session->flags, backend->name, &note);
  return 0;
}

static void load_on_first_fit(const struct gpu_session *session, struct module *module, struct driver *driver) {
  if (!driver->was_tried)
    start_driver(session->backend, driver);
  if (failed(&driver->failure)) {
    module->failure = driver->failure;
    return;
  }
  i64 requested = requested_device(driver->device_count, &module->failure);
  if (failed(&module->failure))
    return;
  for (i64 index = 0; index < driver->device_count; index++)
    if ((requested == ANY_DEVICE || requested == index) &&
        load_on_device(session, module, driver, index, requested == index))
      return;
  fail(&module->failure, "no device can run these kernels");
}

static struct module *new_module(struct gpu_session *session, struct driver *driver) {
  usize bytes = sizeof(struct module) + (usize)session->image->kernel_count * sizeof(struct kernel);
  struct module *module = allocated(calloc(1, bytes), &session->failure);
  if (!module)
    return NULL;
  struct signal_handlers handlers;
  struct silence silence;
  save_signal_handlers(&handlers);
  begin_silence(&silence, !(session->flags & SESSION_TRACE));
  load_on_first_fit(session, module, driver);
  restore_signal_handlers(&handlers);
  end_silence(&silence);
  return module;
}

// Sets the session's module or its failure. A failed load is kept too, so that a region that runs often
// pays for it once.
static void find_module(struct gpu_session *session, i64 backend, struct gpu_image *image) {
  if (is_forked_child()) {
    fail(&session->failure, FORKED);
    return;
  }
  acquire(&polyopt_v2_loading);
  struct module *loaded = image->loaded;
  if (loaded && !failed(&loaded->failure)) {
    notice_reset(session->backend, loaded->device, &session->failure);
    if (loaded->resets != loaded->device->resets) {
      free(loaded);
      image->loaded = NULL;
    }
  }
  if (!image->loaded && !failed(&session->failure))
    image->loaded = new_module(session, &polyopt_v2_drivers[backend]);
  session->module = image->loaded;
  release(&polyopt_v2_loading);
  if (!failed(&session->failure))
    session->failure = session->module->failure;
}
