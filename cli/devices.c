/* spargel devices */
#include "report.h"

static const struct {
  spargel_feature feature;
  const char *key, *words_without, *words_with;
} features[] = {{SPARGEL_FEATURE_DOUBLE, "double_precision", ", no f64", ""},
                {SPARGEL_FEATURE_WIDE_INDICES, "wide_indices", "", ""},
                {SPARGEL_FEATURE_INTEGER_VALUES, "integer_values", "", ""},
                {SPARGEL_FEATURE_HOST_MEMORY, "host_memory", "", ""},
                {SPARGEL_FEATURE_EMULATED, "emulated", "", ", emulated on the CPU"}};

enum { FEATURES = sizeof features / sizeof *features };

static void print_device(const spargel_device_info *device, bool chosen) {
  printf("%-6s %d  %s", spargel_backend_name(device->backend), device->device, device->name);
  if (device->processors > 0)
    printf(", %" PRId64 " %s%s", device->processors,
           device->backend == SPARGEL_BACKEND_CPU ? "thread" : "multiprocessor",
           device->processors == 1 ? "" : "s");
  printf(", %.1f GiB", (double)device->memory_bytes / (1 << 30));
  for (int i = 0; i < FEATURES; i++)
    fputs(device->features & features[i].feature ? features[i].words_with
                                                 : features[i].words_without,
          stdout);
  puts(chosen ? "  (auto)" : "");
}

static void json_device(const spargel_device_info *device, bool chosen) {
  json_object object = json_open(stdout);
  json_text(&object, "backend", spargel_backend_name(device->backend));
  json_count(&object, "device", device->device);
  json_text(&object, "name", device->name);
  json_count(&object, "processors", device->processors);
  json_count(&object, "memory_bytes", device->memory_bytes);
  json_count(&object, "largest_array_bytes", device->largest_array_bytes);
  for (int i = 0; i < FEATURES; i++)
    json_flag(&object, features[i].key, device->features & features[i].feature);
  json_flag(&object, "auto", chosen);
  putchar('}');
}

int run_devices(const arguments *given, job *work) {
  spargel_device_info best = {.size = sizeof best}, device = {.size = sizeof device};
  CHECK(given, spargel_device_describe(SPARGEL_BACKEND_AUTO, 0, &best));
  if (given->json)
    fputs("{\"devices\": [", stdout);
  for (int backend = SPARGEL_BACKEND_CPU, listed = 0; spargel_backend_name(backend); backend++) {
    int number = 0;
    for (; spargel_device_describe(backend, number, &device) == SPARGEL_OK; number++) {
      bool chosen = device.backend == best.backend && device.device == best.device;
      fputs(given->json && listed++ ? ", " : "", stdout);
      (given->json ? json_device : print_device)(&device, chosen);
    }
    if (number == 0 && !given->json)
      printf("%-6s -  %s\n", spargel_backend_name(backend), spargel_last_error());
  }
  if (given->json)
    puts("]}");
  return 0;
}
