/* Vulkan's functions and structures as data. generate_commands.py writes these from vk.xml. */
#ifndef GP_LAYER_INSIDE_FUNCTIONS_H
#define GP_LAYER_INSIDE_FUNCTIONS_H

#include <stdbool.h>

#include "requirements/registry.h"

typedef struct command_log command_log;

/* Starts each logged_CmdX, which holds that command's arguments. */
typedef struct logged_command {
    struct logged_command *next;
    uint32_t function; /* FUNCTION_CmdX */
} logged_command;

/* Names lack "vk" and "KHR", and aliases share one entry. */
#include "layer_commands.h"

/* In the order of strcmp. */
typedef struct {
    const char *name;
    uint32_t function;
    bool is_alias;
} function_name;

extern const function_name instance_function_names[], device_function_names[];
extern const size_t instance_function_name_count, device_function_name_count;

/*
 * To intercept vkX, define hook_X; the others are weak symbols, and NULL here. Unless a file
 * defines it, the hook of a command logs it, and that of a destructor forgets the object.
 */
extern const PFN_vkVoidFunction device_hooks[DEVICE_FUNCTION_COUNT];

typedef struct {
    void (*replay)(const device_functions *vk, VkCommandBuffer target, const logged_command *it);
    bool sets_state; /* and does nothing else, so that it may be done again */
} command_kind;

/* Zero for a function that is no command. */
extern const command_kind command_kinds[DEVICE_FUNCTION_COUNT];

typedef struct {
    VkFormat format;
    uint32_t plane;
    uint32_t divisors[2]; /* of the image's width and height */
} format_plane;

extern const format_plane format_planes[];
extern const size_t format_plane_count;

/* 0 if the registry has none of that type. */
size_t structure_size(VkStructureType type);

#endif
