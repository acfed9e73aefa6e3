#include "ogr/commands.h"

#include "api/share.h"
extern "C" {
#include "export/commit_words.h"
#include "export/delta_json.h"
}

#if OD_HAS_COMMANDS

#include <gdalalgorithm.h>

namespace
{

std::string Line(const char *label, const char *text)
{
    return text ? CPLString().Printf("  %-10s%s\n", label, text) : "";
}

std::string LayerLine(const ogrdelta_delta *layer)
{
    return std::string("  ") + ogrdelta_item(layer, "LAYER") +
           (ogrdelta_refusal(layer) ? ": refused: " : ": ") + od_count_words(layer).text + "\n";
}

std::string SchemaLines(const ogrdelta_delta *delta)
{
    std::string text;
    for (const char *change :
         CPLStringList(CSLTokenizeString2(ogrdelta_item(delta, "SCHEMA_CHANGES"), "\n", 0)))
        text += Line("schema", change);
    return text;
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
        AddArg("hold", 0, "Hold back the changes that this OGR SQL selects", &m_holds)
            .SetPackedValuesAllowed(false)
            .SetRepeatedArgAllowed(true);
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
    virtual bool Act(const char *policy, ogrdelta_delta *delta, std::string &text, od_buffer *json) = 0;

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
        for (const auto &[name, option] : {std::pair{"source", "SOURCE"},
                                           {"store", "STORE"},
                                           {"effective", "EFFECTIVE"},
                                           {"consumer", "CONSUMER"},
                                           {"layer", "LAYER"}})
            if (const GDALAlgorithmArg *argument = GetArg(name, false);
                argument && argument->IsExplicitlySet())
                options.SetNameValue(option, argument->Get<std::string>().c_str());
        for (const std::string &hold : m_holds)
            options.AddNameValue("HOLD", hold.c_str());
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
        const bool done = Act(policy, delta, text, &json);
        od_json_close(&json, '}');
        const bool asJson = m_format.empty() ? !IsCalledFromCommandLine() : m_format == "json";
        m_output = asJson ? std::string(od_buffer_text(&json)) + "\n" : text;
        od_buffer_free(&json);
        return done;
    }

    std::string m_policy, m_format, m_source, m_store, m_effective, m_consumer, m_output;
    std::vector<std::string> m_holds;
    bool m_accept = false, m_force = false;
    int m_exitStatus = 0;
};

class Status final : public Command
{
public:
    Status() : Command("status", "Show what is pending and why, and the last run. Changes nothing.")
    {
        AddArg("layer", 0, "Look at only these layers of a dataset, with commas", &m_layer);
    }

private:
    static std::string CausesOf(ogrdelta_delta *layer)
    {
        std::string text;
        ogrdelta_error error;
        const ogrdelta_cause *const *causes = nullptr;
        for (ogrdelta_causes(layer, &causes, &error); causes && *causes; causes++)
            text += Line("changed",
                         CPLSPrintf("%s, in " CPL_FRMT_GIB " row%s", (*causes)->column,
                                    static_cast<GIntBig>((*causes)->rows), (*causes)->rows == 1 ? "" : "s"));
        return text;
    }

    bool Act(const char *policy, ogrdelta_delta *delta, std::string &text, od_buffer *json) override
    {
        const char *refusal = ogrdelta_refusal(delta), *runAt = ogrdelta_item(delta, "LAST_RUN_AT");
        const ogrdelta_consumer *const *consumers = nullptr;
        ogrdelta_error error;
        if (od_json_status(json, policy, delta, true, &error) != OGRDELTA_OK ||
            ogrdelta_consumers(delta, &consumers, &error) != OGRDELTA_OK)
            return Fail(error.status, error.message);
        text = std::string(ogrdelta_item(delta, "LAYER")) + (refusal ? ": refused: " : ": pending: ") +
               od_count_words(delta).text + "\n";
        for (int i = 0; ogrdelta_delta *layer = ogrdelta_layer(delta, i); i++)
            text += (layer == delta ? "" : LayerLine(layer)) + CausesOf(layer);
        text += SchemaLines(delta);
        text += Line("source", ogrdelta_item(delta, "SOURCE"));
        text += Line("delta id", ogrdelta_item(delta, "DELTA_ID"));
        text += Line("last run",
                     runAt ? CPLSPrintf("%s, at %s", ogrdelta_item(delta, "LAST_RUN"), runAt) : "none yet");
        text += Line("mark", ogrdelta_item(delta, "HIGH_WATER_MARK"));
        for (; *consumers; consumers++)
            text += Line("consumer", CPLSPrintf("%s, at run " CPL_FRMT_GIB, (*consumers)->name,
                                                static_cast<GIntBig>((*consumers)->run)));
        return !refusal || Fail(OGRDELTA_REFUSED, refusal);
    }

    std::string m_layer;
};

class Commit final : public Command
{
public:
    Commit() : Command("commit", "Commit the pending delta, so that it is not handed on again.")
    {
        AddArg("id", 0, "Commit only if the pending delta still has this DELTA_ID", &m_id);
    }

private:
    bool Act(const char *policy, ogrdelta_delta *delta, std::string &text, od_buffer *json) override
    {
        ogrdelta_error error;
        int64_t run = 0;
        ogrdelta_status status =
            od_delta_expect(delta, GetArg("id")->IsExplicitlySet() ? m_id.c_str() : nullptr, &error);
        if (status == OGRDELTA_OK)
            status = ogrdelta_commit(delta, &run, &error);
        od_json_commit(json, policy, delta, run, status == OGRDELTA_OK ? nullptr : error.message, true);
        if (status != OGRDELTA_OK)
            return Fail(status, error.message);
        text = std::string(ogrdelta_item(delta, "LAYER")) + ": " + od_commit_words(delta, run).text + ": " +
               od_count_words(delta).text;
        if (ogrdelta_makes_store(delta))
            text += std::string("; made the new store ") + ogrdelta_item(delta, "STORE");
        text += "\n";
        for (int i = 0; const ogrdelta_delta *layer = ogrdelta_layer(delta, i); i++)
            text += layer == delta ? "" : LayerLine(layer);
        text += SchemaLines(delta);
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
