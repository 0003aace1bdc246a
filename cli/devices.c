/* spargel devices */
#include "report.h"

static void print_device(const spargel_device_info *device, bool chosen) {
  printf("%-6s %d  %s, %" PRId64 " %s, %.1f GiB%s\n", spargel_backend_name(device->backend),
         device->device, device->name, device->processors,
         device->backend == SPARGEL_BACKEND_CPU ? (device->processors == 1 ? "thread" : "threads")
                                                : "multiprocessors",
         (double)device->memory_bytes / (1 << 30), chosen ? "  (auto)" : "");
}

static void json_device(const spargel_device_info *device, bool chosen) {
  json_object object = json_open(stdout);
  json_text(&object, "backend", spargel_backend_name(device->backend));
  json_count(&object, "device", device->device);
  json_text(&object, "name", device->name);
  json_count(&object, "processors", device->processors);
  json_count(&object, "memory_bytes", device->memory_bytes);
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
