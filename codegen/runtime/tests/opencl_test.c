// Drives the launcher through the machine's OpenCL. The arguments are the SPIR-V file and the scenario.
#include "region.h"
#include <unistd.h>

static char code[1 << 16];
static struct gpu_kernel kernel = {"scale_add", 32, 0};
static struct gpu_image image = {code, 0, &kernel, 1, NULL};
static struct region region = {
    BACKEND_OPENCL, SESSION_TRACE | SESSION_NEEDS_DOUBLE | SESSION_NEEDS_FLOAT, &image, MAX_ELEMENTS, 3, 2,
    {4, 1, 1}};

static void shapes(void) {
  CHECK(run_region(&region));
  region.grid[0] = 0;
  CHECK(run_region(&region));
  region.grid[0] = 65535;
  CHECK(run_region(&region));
  region.elements = 0;
  CHECK(run_region(&region));
}

static void huge_array(void) {
  struct gpu_session *session = polyopt_v2_gpu_open(BACKEND_OPENCL, &image, region.flags);
  CHECK(session);
  polyopt_v2_gpu_add_array(session, NULL, 8);
  CHECK(polyopt_v2_gpu_download(session, 0));
  polyopt_v2_gpu_add_array(session, NULL, (i64)1 << 60);
  CHECK(!polyopt_v2_gpu_download(session, 0));
  polyopt_v2_gpu_close(session);
}

// PoCL compiles a kernel at its first launch, into the folder that POCL_CACHE_DIR names. A file in the
// folder's place makes that fail.
static void broken_cache(void) {
  region.grid[0] = 0;
  CHECK(run_region(&region));
  const char *cache = getenv("POCL_CACHE_DIR");
  CHECK(cache && rename(cache, "moved-cache") == 0 && symlink("kernel.spv", cache) == 0);
  region.grid[0] = 4;
  CHECK(!run_region(&region));
}

static void many_launches(void) {
  region.launches = 1000;
  CHECK(run_region(&region));
}

int main(int count, char **arguments) {
  CHECK(count == 3);
  FILE *file = fopen(arguments[1], "rb");
  CHECK(file);
  image.bytes = (i64)fread(code, 1, sizeof code, file);
  fclose(file);
  set_program_state();

  const char *scenario = arguments[2];
  if (strcmp(scenario, "shapes") == 0) {
    shapes();
  } else if (strcmp(scenario, "threads") == 0) {
    run_region_on_threads(&region);
  } else if (strcmp(scenario, "huge-array") == 0) {
    huge_array();
  } else if (strcmp(scenario, "broken-cache") == 0) {
    broken_cache();
  } else if (strcmp(scenario, "many-launches") == 0) {
    many_launches();
  } else {
    if (strcmp(scenario, "real-gpu") == 0)
      region.flags |= SESSION_REAL_GPU;
    else if (strcmp(scenario, "large-grid") == 0)
      region.grid[1] = 65536;
    else if (strcmp(scenario, "much-shared-memory") == 0)
      kernel.shared_bytes = (i64)1 << 40;
    else
      CHECK(strcmp(scenario, "fall-back") == 0);
    CHECK(!run_region(&region));
  }
  return 0;
}
