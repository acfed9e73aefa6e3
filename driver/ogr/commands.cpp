#include "ogr/commands.h"

extern "C" {
#include "base/json.h"
#include "export/commit_words.h"
}

#if OD_HAS_COMMANDS

#include <gdalalgorithm.h>

namespace
{

// The keys and types are those of `ogrdelta -json`.
void Describe(od_buffer *json, const char *policy, const ogrdelta_delta *delta)
{
    od_json_text(json, "policy", policy);
    for (const char *name : {"inserted", "updated", "deleted", "unchanged", "rehashed", "held", "base_run",
                             "last_run", "live_rows", "scan_count"})
        od_json_integer(json, name, CPLAtoGIntBig(ogrdelta_item(delta, CPLString(name).toupper())));
    for (const char *name : {"splits", "merges", "unsure", "until_run"})
        if (const char *count = ogrdelta_item(delta, CPLString(name).toupper()))
            od_json_integer(json, name, CPLAtoGIntBig(count));
    if (const char *consumer = ogrdelta_item(delta, "CONSUMER"))
        od_json_text(json, "consumer", consumer);
    for (const char *name : {"layer", "identity_column", "policy_version", "store_id", "delta_id", "store",
                             "keep", "commit", "source", "last_run_at", "last_scan_at", "high_water_mark"})
        od_json_text(json, name, ogrdelta_item(delta, CPLString(name).toupper()));
}

std::string CountsOf(const ogrdelta_delta *delta)
{
    std::string text;
    for (const ogrdelta_kind kind :
         {OGRDELTA_INSERTED, OGRDELTA_UPDATED, OGRDELTA_DELETED, OGRDELTA_REHASHED, OGRDELTA_UNCHANGED})
        if (kind != OGRDELTA_REHASHED || ogrdelta_count(delta, kind))
            text += (text.empty() ? "" : ", ") + std::to_string(ogrdelta_count(delta, kind)) + " " +
                    ogrdelta_kind_name(kind);
    const std::string held = ogrdelta_item(delta, "HELD");
    return held == "0" ? text : text + ", " + held + " held";
}

std::string Line(const char *label, const char *text)
{
    return text ? CPLString().Printf("  %-10s%s\n", label, text) : "";
}

// Opens the pending delta of a policy, and reports on it as text or JSON.
class Command : public GDALAlgorithm
{
protected:
    Command(const char *name, const char *description) : GDALAlgorithm(name, description, "")
    {
        AddArg("policy", 0, "The policy file", &m_policy).SetPositional().SetRequired();
        AddOutputFormatArg(&m_format).SetChoices("text", "json");
        AddArg("source", 0, "The delivery, in place of source.path", &m_source);
        AddArg("store", 0, "The store, in place of store.path", &m_store);
        AddArg("accept", 0, "Pass the guards that can be passed", &m_accept);
        AddArg("force", 0, "Read every row, whatever the incremental mode", &m_force);
        AddArg("hold", 0, "Hold back the changes that this OGR SQL selects", &m_hold);
        AddArg("effective", 0, "The date or time that the delivery speaks of", &m_effective);
        AddArg("consumer", 0, "What this consumer lacks, in place of the delivery's changes", &m_consumer);
        AddOutputStringArg(&m_output);
        // The `gdal` program exits with this.
        AddArg("return-code", 0, "0 done, 1 failed, 2 wrong policy, 3 refused by a guard", &m_exitStatus)
            .SetHiddenForCLI()
            .SetIsInput(false)
            .SetIsOutput(true);
    }

    // Adds to both forms of the report.
    virtual bool Act(ogrdelta_delta *delta, std::string &text, od_buffer *json) = 0;

    bool Fail(ogrdelta_status status, const char *message)
    {
        m_exitStatus = status == OGRDELTA_USAGE || status == OGRDELTA_REFUSED ? status : OGRDELTA_FAILED;
        ReportError(CE_Failure, CPLE_AppDefined, "%s", message);
        return false;
    }

private:
    CPLStringList Options() const
    {
        CPLStringList options;
        options.SetNameValue("INSPECT", "YES");
        options.SetNameValue("SOURCE", GetArg("source")->IsExplicitlySet() ? m_source.c_str() : nullptr);
        options.SetNameValue("STORE", GetArg("store")->IsExplicitlySet() ? m_store.c_str() : nullptr);
        options.SetNameValue("EFFECTIVE",
                             GetArg("effective")->IsExplicitlySet() ? m_effective.c_str() : nullptr);
        options.SetNameValue("CONSUMER",
                             GetArg("consumer")->IsExplicitlySet() ? m_consumer.c_str() : nullptr);
        options.SetNameValue("HOLD", GetArg("hold")->IsExplicitlySet() ? m_hold.c_str() : nullptr);
        options.SetNameValue("ACCEPT", m_accept ? "YES" : nullptr);
        options.SetNameValue("FORCE", m_force ? "YES" : nullptr);
        return options;
    }

    bool RunImpl(GDALProgressFunc progress, void *data) override
    {
        const char *policy = m_policy.c_str() + (STARTS_WITH_CI(m_policy.c_str(), "DELTA:") ? 6 : 0);
        ogrdelta_error error;
        ogrdelta_delta *delta = nullptr;
        // The program would draw its bar on stdout, in front of the report.
        if (ogrdelta_open(policy, Options().List(), IsCalledFromCommandLine() ? nullptr : progress, data,
                          &delta, &error) != OGRDELTA_OK)
            return Fail(error.status, error.message);
        const std::unique_ptr<ogrdelta_delta, void (*)(ogrdelta_delta *)> owner(delta, ogrdelta_close);
        while (const char *warning = ogrdelta_take_warning(delta))
            ReportError(CE_Warning, CPLE_AppDefined, "%s", warning);
        std::string text;
        od_buffer json = {};
        od_json_open(&json, nullptr, '{');
        Describe(&json, policy, delta);
        const bool done = Act(delta, text, &json);
        od_json_close(&json, '}');
        const bool asJson = m_format.empty() ? !IsCalledFromCommandLine() : m_format == "json";
        m_output = asJson ? std::string(od_buffer_text(&json)) + "\n" : text;
        od_buffer_free(&json);
        return done;
    }

    std::string m_policy, m_format, m_source, m_store, m_hold, m_effective, m_consumer, m_output;
    bool m_accept = false, m_force = false;
    int m_exitStatus = 0;
};

class Status final : public Command
{
public:
    Status() : Command("status", "Show what is pending and why, and the last run. Changes nothing.") {}

private:
    static void ListCauses(const ogrdelta_cause *const *causes, std::string &text, od_buffer *json)
    {
        od_json_open(json, "causes", '[');
        for (; *causes; causes++) {
            const ogrdelta_cause &cause = **causes;
            od_json_open(json, nullptr, '{');
            od_json_text(json, "column", cause.column);
            od_json_integer(json, "rows", cause.rows);
            od_json_integer(json, "alone", cause.alone);
            od_json_real(json, "shift", cause.shift);
            od_json_close(json, '}');
            text += Line("changed", CPLSPrintf("%s, in " CPL_FRMT_GIB " row%s", cause.column,
                                               static_cast<GIntBig>(cause.rows), cause.rows == 1 ? "" : "s"));
        }
        od_json_close(json, ']');
    }

    static void ListConsumers(const ogrdelta_consumer *const *consumers, std::string &text, od_buffer *json)
    {
        od_json_open(json, "consumers", '[');
        for (; *consumers; consumers++) {
            const ogrdelta_consumer &consumer = **consumers;
            od_json_open(json, nullptr, '{');
            od_json_text(json, "name", consumer.name);
            od_json_integer(json, "run", consumer.run);
            od_json_integer(json, "runs_behind", consumer.runs_behind);
            od_json_integer(json, "changes_behind", consumer.changes_behind);
            od_json_bool(json, "was_reset", consumer.was_reset);
            od_json_close(json, '}');
            text += Line("consumer", CPLSPrintf("%s, at run " CPL_FRMT_GIB, consumer.name,
                                                static_cast<GIntBig>(consumer.run)));
        }
        od_json_close(json, ']');
    }

    bool Act(ogrdelta_delta *delta, std::string &text, od_buffer *json) override
    {
        const char *refusal = ogrdelta_refusal(delta), *runAt = ogrdelta_item(delta, "LAST_RUN_AT");
        const ogrdelta_cause *const *causes = nullptr;
        const ogrdelta_consumer *const *consumers = nullptr;
        ogrdelta_error error;
        if (ogrdelta_causes(delta, &causes, &error) != OGRDELTA_OK ||
            ogrdelta_consumers(delta, &consumers, &error) != OGRDELTA_OK)
            return Fail(error.status, error.message);
        text = std::string(ogrdelta_item(delta, "LAYER")) + (refusal ? ": refused: " : ": pending: ") +
               CountsOf(delta) + "\n";
        od_json_text(json, "refusal", refusal);
        ListCauses(causes, text, json);
        text += Line("source", ogrdelta_item(delta, "SOURCE"));
        text += Line("delta id", ogrdelta_item(delta, "DELTA_ID"));
        text += Line("last run",
                     runAt ? CPLSPrintf("%s, at %s", ogrdelta_item(delta, "LAST_RUN"), runAt) : "none yet");
        text += Line("mark", ogrdelta_item(delta, "HIGH_WATER_MARK"));
        ListConsumers(consumers, text, json);
        return !refusal || Fail(OGRDELTA_REFUSED, refusal);
    }
};

class Commit final : public Command
{
public:
    Commit() : Command("commit", "Commit the pending delta, so that it is not handed on again.")
    {
        AddArg("id", 0, "Commit only if the pending delta still has this DELTA_ID", &m_id);
    }

private:
    ogrdelta_status CommitIfSame(ogrdelta_delta *delta, int64_t *run, ogrdelta_error *error) const
    {
        const char *id = ogrdelta_item(delta, "DELTA_ID");
        if (!GetArg("id")->IsExplicitlySet() || EQUAL(m_id.c_str(), id))
            return ogrdelta_commit(delta, run, error);
        (void)snprintf(
            error->message, sizeof error->message,
            "the pending delta is %s, not %s: the delivery or the store has changed since. Nothing "
            "was committed",
            id, m_id.c_str());
        return OGRDELTA_CONFLICT;
    }

    bool Act(ogrdelta_delta *delta, std::string &text, od_buffer *json) override
    {
        ogrdelta_error error;
        int64_t run = 0;
        const ogrdelta_status status = CommitIfSame(delta, &run, &error);
        od_json_bool(json, "committed", status == OGRDELTA_OK);
        od_json_raw(json, "run", run ? std::to_string(run).c_str() : "null");
        od_json_text(json, "reason", status == OGRDELTA_OK ? nullptr : error.message);
        if (status != OGRDELTA_OK)
            return Fail(status, error.message);
        text = std::string(ogrdelta_item(delta, "LAYER")) + ": " + od_commit_words(delta, run).text + ": " +
               CountsOf(delta);
        if (ogrdelta_makes_store(delta))
            text += std::string("; made the new store ") + ogrdelta_item(delta, "STORE");
        text += "\n";
        return true;
    }

    std::string m_id;
};

GDALAlgorithm *Instantiate(const std::vector<std::string> &path)
{
    if (path.size() == 1 && path[0] == "status")
        return new Status();
    return path.size() == 1 && path[0] == "commit" ? new Commit() : nullptr;
}

} // namespace

#endif

void ogrdelta::DeclareCommands([[maybe_unused]] GDALDriver *driver)
{
#if OD_HAS_COMMANDS
    driver->pfnInstantiateAlgorithm = Instantiate;
    driver->DeclareAlgorithm({"status"});
    driver->DeclareAlgorithm({"commit"});
#endif
}
