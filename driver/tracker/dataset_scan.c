/* The pending delta of all layers. */
#include "tracker/dataset.h"

static od_status check_options(const od_dataset *dataset, const od_scan_options *options, od_error *error)
{
    bool shares = false;
    for (size_t i = 0; i < dataset->tracked; i++)
        shares |= !dataset->trackers[i]->policy->source.is_own;
    for (size_t i = dataset->tracked; dataset->left_out && i < dataset->count; i++)
        if (!dataset->left_out[i])
            return od_fail_as(
                error, OGRDELTA_USAGE,
                "LAYER: %s is no longer in %s, so it has only a past. Give RUN, SINCE or HISTORY",
                dataset->trackers[i]->policy->layer, dataset->policy->path);
    if (options->source_layer && od_dataset_has_layers(dataset))
        return od_fail_as(error, OGRDELTA_USAGE,
                          "%s has `layers`, so the delivery's layer cannot be named. Set source.layer in the "
                          "layer that it is for",
                          dataset->policy->path);
    if (options->source && !shares)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "SOURCE replaces the source.path that the layers share, but each layer of %s has its own",
            dataset->policy->path);
    return OGRDELTA_OK;
}

od_status od_dataset_scan(od_dataset *dataset, const od_scan_options *options, od_error *error)
{
    OD_TRY(check_options(dataset, options, error));
    for (size_t i = 0; i < dataset->tracked; i++) {
        od_tracker *tracker = dataset->trackers[i];
        od_changeset_free(dataset->changesets[i]);
        dataset->changesets[i] = NULL;
        if (!dataset->left_out || !dataset->left_out[i])
            OD_TRY(od_dataset_blame(
                tracker, od_tracker_scan(tracker, options, &dataset->changesets[i], error), error));
    }
    return od_dataset_unite(dataset, error);
}
