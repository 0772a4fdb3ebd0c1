/* What a dispatch's descriptors and addresses lead to. */
#include <string.h>

#include "layer/inside/planner.h"

enum {
    MAX_BINDINGS = 1 << 16,
};

static uint32_t add_sampler(job_planner *planner, const sampler_object *sampler)
{
    const gp_job *job = planner->job;
    if (sampler->obstacle)
        refuse(planner, sampler->obstacle);
    for (uint32_t i = 0; i < job->resource_count; i++) {
        const gp_resource *other = &job->resources[i];
        if (other->kind == GP_RESOURCE_SAMPLER && other->name == sampler->base.name &&
            memcmp((const char *)&other->sampler, (const char *)&sampler->state,
                   sizeof other->sampler) == 0)
            return i;
    }
    return add_resource(planner, (gp_resource){.kind = GP_RESOURCE_SAMPLER,
                                               .name = sampler->base.name,
                                               .sampler = sampler->state});
}

static uint32_t stand_in(job_planner *planner, gp_resource_kind kind)
{
    static const uint8_t zeros[4];
    gp_resource resource = {.kind = kind, .name = "nothing"};
    if (kind != GP_RESOURCE_SAMPLER) {
        resource.contents = (gp_bytes){zeros, sizeof zeros};
        resource.format = VK_FORMAT_R32_UINT;
    }
    if (kind == GP_RESOURCE_IMAGE)
        resource.image = (gp_image_shape){2, {1, 1, 1}, 1, 1, 1};
    if (!planner->stand_ins[kind])
        planner->stand_ins[kind] = add_resource(planner, resource) + 1;
    return planner->stand_ins[kind] - 1;
}

static void add_null_binding(job_planner *planner, gp_binding binding)
{
    binding.is_null = true;
    binding.resource = stand_in(planner, binding.kind == GP_BINDING_SAMPLER ? GP_RESOURCE_SAMPLER
                                         : gp_binds_image(binding.kind)     ? GP_RESOURCE_IMAGE
                                                                            : GP_RESOURCE_BUFFER);
    if (binding.kind == GP_BINDING_COMBINED_IMAGE_SAMPLER)
        binding.sampler = stand_in(planner, GP_RESOURCE_SAMPLER);
    APPEND(planner, planner->pipeline->bindings, planner->pipeline->binding_count, binding);
}

/* One descriptor, on its way to being a binding. */
typedef struct {
    const descriptor *item;
    gp_binding binding;
    uint32_t dynamic_offset;
    object_link sampler;
    bool is_written;
    bool may_be_stale; /* in an array that need not be wholly valid */
    bool is_absent;    /* its image exists, but cannot be copied now */
} element_use;

/* These three are false if the descriptor leads to nothing, or no longer does. */

static bool use_buffer(job_planner *planner, element_use *use, object_link link, uint64_t offset,
                       uint64_t range, uint32_t unit)
{
    const buffer_object *buffer = table_follow(planner->objects, VK_OBJECT_TYPE_BUFFER, link);
    if (!buffer || !buffer_is_usable(planner->snapshot->device, buffer))
        return false;
    uint64_t left = buffer->size - GP_MIN(offset, buffer->size);
    uint64_t size = range == VK_WHOLE_SIZE ? left - left % unit : range;
    if (size == 0 || size > left)
        return refuse(planner, "a bound range is empty, or goes past the end of its buffer");
    buffer_use added = {buffer, offset, size, planner->pipeline->binding_count, use->is_written};
    return APPEND(planner, planner->buffers, planner->buffer_count, added);
}

static bool use_texels(job_planner *planner, element_use *use)
{
    const descriptor *item = use->item;
    if (!table_follow(planner->objects, VK_OBJECT_TYPE_BUFFER, item->resource))
        return false;
    const gp_format *format = gp_format_by_vulkan(item->format);
    if (!format)
        return refuse(planner, FORMAT_OBSTACLE);
    use->binding.format = item->format;
    return use_buffer(planner, use, item->resource, item->offset, item->range, format->size);
}

static bool use_image(job_planner *planner, element_use *use)
{
    const layer_device *device = planner->snapshot->device;
    const image_view_object *view =
        table_follow(planner->objects, VK_OBJECT_TYPE_IMAGE_VIEW, use->item->resource);
    const image_object *image =
        view ? table_follow(planner->objects, VK_OBJECT_TYPE_IMAGE, view->image) : NULL;
    if (!view || (view->image.handle && (!image || !image_is_usable(device, image))))
        return false;
    if (view->obstacle || !image)
        return refuse(planner, view->obstacle);
    /* Taking an image out of a layout that it is not in, or from another queue, might ruin it. */
    VkImageLayout layout = use->item->layout;
    bool is_known = image_layouts_are_known(device, image);
    bool is_elsewhere = is_known && !image_has_layout(image, &view->range, layout);
    bool is_foreign = image->info.sharingMode == VK_SHARING_MODE_EXCLUSIVE && is_known &&
                      image->family != planner->snapshot->family;
    use->is_absent = use->may_be_stale && (is_elsewhere || is_foreign);
    if (use->is_absent)
        return false;
    bool is_in_doubt = use->may_be_stale ? !is_known : is_elsewhere && image->layouts;
    if (layout == VK_IMAGE_LAYOUT_UNDEFINED || (layout != VK_IMAGE_LAYOUT_GENERAL && is_in_doubt))
        return refuse(planner, "an image may not be in the layout that its descriptor states");
    image_use added = {image, view, layout, planner->pipeline->binding_count, use->is_written};
    return APPEND(planner, planner->images, planner->image_count, added);
}

static bool use_descriptor(job_planner *planner, element_use *use)
{
    const descriptor *item = use->item;
    gp_binding_kind kind = use->binding.kind;
    if (kind == GP_BINDING_SAMPLER || kind == GP_BINDING_COMBINED_IMAGE_SAMPLER) {
        const sampler_object *sampler =
            table_follow(planner->objects, VK_OBJECT_TYPE_SAMPLER, use->sampler);
        if (!sampler)
            return false;
        *(kind == GP_BINDING_SAMPLER ? &use->binding.resource : &use->binding.sampler) =
            add_sampler(planner, sampler);
    }
    if (kind == GP_BINDING_SAMPLER)
        return true;
    if (gp_binds_image(kind))
        return use_image(planner, use);
    if (gp_binds_texels(kind))
        return use_texels(planner, use);
    return use_buffer(planner, use, item->resource, item->offset + use->dynamic_offset, item->range,
                      1);
}

static gp_binding_kind kind_of(gp_descriptor_kind wanted, VkDescriptorType declared)
{
    static const gp_binding_kind kinds[] = {
        [GP_DESCRIPTOR_STORAGE_BUFFER] = GP_BINDING_STORAGE_BUFFER,
        [GP_DESCRIPTOR_UNIFORM_BUFFER] = GP_BINDING_UNIFORM_BUFFER,
        [GP_DESCRIPTOR_STORAGE_IMAGE] = GP_BINDING_STORAGE_IMAGE,
        [GP_DESCRIPTOR_SAMPLED_IMAGE] = GP_BINDING_SAMPLED_IMAGE,
        [GP_DESCRIPTOR_COMBINED_IMAGE_SAMPLER] = GP_BINDING_COMBINED_IMAGE_SAMPLER,
        [GP_DESCRIPTOR_SAMPLER] = GP_BINDING_SAMPLER,
        [GP_DESCRIPTOR_STORAGE_TEXEL_BUFFER] = GP_BINDING_STORAGE_TEXEL_BUFFER,
        [GP_DESCRIPTOR_UNIFORM_TEXEL_BUFFER] = GP_BINDING_UNIFORM_TEXEL_BUFFER,
    };
    if (declared == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC)
        return GP_BINDING_UNIFORM_BUFFER;
    if (declared == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC)
        return GP_BINDING_STORAGE_BUFFER;
    return declared <= VK_DESCRIPTOR_TYPE_STORAGE_BUFFER ? (gp_binding_kind)declared
                                                         : kinds[wanted];
}

static element_use describe_element(const bound_range *found, const binding_use *used,
                                    uint32_t element)
{
    const layout_binding *declared = found->binding;
    const set_object *set = found->bound->set;
    const descriptor *item = &set->descriptors[declared->first + element];
    gp_binding_kind kind = kind_of(used->kind, declared->type);
    element_use use = {
        .item = item,
        .binding = {kind, used->set, used->binding, element},
        .sampler = {item->sampler, item->resource.time},
        .is_written = used->is_written && gp_binds_for_writing(kind),
        .may_be_stale = declared->flags & VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT,
    };
    if (is_dynamic(declared->type))
        use.dynamic_offset = found->bound->dynamic_offsets[declared->first_dynamic + element];
    if (declared->samplers)
        use.sampler = (object_link){HANDLE(declared->samplers[element]), set->layout->base.born};
    return use;
}

/* A mutable descriptor may hold another kind than the shader takes it for. */
static bool holds_its_kind(const element_use *use, const binding_use *used)
{
    return !use->item->resource.time || kind_of(used->kind, use->item->type) == use->binding.kind;
}

/* What lies past the last valid element of a runtime array is left out. */
static void add_elements(job_planner *planner, const bound_range *found, const binding_use *used)
{
    gp_pipeline *pipeline = planner->pipeline;
    size_t end = pipeline->binding_count + 1;
    for (uint32_t element = 0; element < found->count && !planner->obstacle; element++) {
        element_use use = describe_element(found, used, element);
        bool is_null = use.item->resource.time && !use.item->resource.handle &&
                       use.binding.kind != GP_BINDING_SAMPLER;
        bool is_valid = !is_null && holds_its_kind(&use, used) && use_descriptor(planner, &use);
        planner->has_null_descriptors |= is_null;
        planner->snapshot->message->has_absent_images |= use.is_absent;
        if (pipeline->binding_count < MAX_BINDINGS && !is_valid)
            add_null_binding(planner, use.binding);
        else if (pipeline->binding_count < MAX_BINDINGS)
            APPEND(planner, pipeline->bindings, pipeline->binding_count, use.binding);
        else if (is_valid || used->count)
            refuse(planner, "it can reach more descriptors than a job may have");
        end = is_valid || is_null || use.is_absent || used->count ? pipeline->binding_count : end;
    }
    pipeline->binding_count = GP_MIN(pipeline->binding_count, end);
}

static void add_binding(job_planner *planner, const binding_use *used)
{
    bound_range found = state_find(planner->snapshot->state, used);
    if (!found.binding) {
        refuse(planner, "it uses a binding that no bound descriptor set has");
    } else if (found.binding->type == VK_DESCRIPTOR_TYPE_MUTABLE_EXT && used->has_other_kinds) {
        refuse(planner, "it takes several kinds of descriptor from one binding");
    } else if (found.binding->type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK) {
        gp_bytes bytes = {found.bound->set->inline_bytes + found.binding->first, found.count};
        gp_binding binding = {GP_BINDING_UNIFORM_BUFFER, used->set, used->binding};
        binding.resource = add_resource(planner, (gp_resource){.contents = bytes});
        APPEND(planner, planner->pipeline->bindings, planner->pipeline->binding_count, binding);
    } else {
        add_elements(planner, &found, used);
    }
}

static void add_addressed(job_planner *planner)
{
    const dispatch_snapshot *snapshot = planner->snapshot;
    gp_layer_message *message = snapshot->message;
    message->left_out_count = 0;
    for (size_t i = 0; i < snapshot->addressed_count; i++) {
        const buffer_object *buffer = snapshot->addressed[i].buffer;
        if (snapshot->addressed[i].is_reached)
            APPEND(planner, planner->buffers, planner->buffer_count,
                   (buffer_use){buffer, 0, buffer->size, NO_BINDING, true});
        else
            APPEND(planner, message->left_out, message->left_out_count,
                   (gp_address_range){buffer->address, buffer->size});
    }
}

void plan_uses(job_planner *planner)
{
    const pipeline_object *pipeline = planner->snapshot->state->pipeline;
    for (size_t i = 0; i < pipeline->use_count && !planner->obstacle; i++)
        add_binding(planner, &pipeline->uses[i]);
    add_addressed(planner);
}
