/* The worker's last words. */
#ifndef GP_VULKAN_FAULT_H
#define GP_VULKAN_FAULT_H

/* From now on a fatal signal writes its place to standard error, and leaves no core file. */
void gp_vk_report_faults(void);

#endif
