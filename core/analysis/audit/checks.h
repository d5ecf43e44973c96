#pragma once

#include "core/analysis/audit/subject.h"

/// The functions of check_table.cpp, which says what each needs. docs/audit.md says what each finds.
namespace wscope::checks {

void beyondFloat16(Subject& subject);
void brokenPositionIds(Subject& subject);
void configDType(Subject& subject);
void constantMatrices(Subject& subject);
void copiedWeights(Subject& subject);
void dangerousGlobals(Subject& subject);
void deadRows(Subject& subject);
void emptyCheckpoint(Subject& subject);
void emptyWeights(Subject& subject);
void faultyCompanions(Subject& subject);
void halvable(Subject& subject);
void masterWeights(Subject& subject);
void mislabelledDTypes(Subject& subject);
void missingLayers(Subject& subject);
void missingScales(Subject& subject);
void missingState(Subject& subject);
void missingTensors(Subject& subject);
void negativeSecondMoments(Subject& subject);
void negativeVariances(Subject& subject);
void notFinite(Subject& subject);
void oddScales(Subject& subject);
void ownCode(Subject& subject);
void quantizationMismatches(Subject& subject);
void replicas(Subject& subject);
void spikes(Subject& subject);
void staleWeights(Subject& subject);
void stateMismatches(Subject& subject);
void unknownQuantization(Subject& subject);
void unloadableKeys(Subject& subject);
void unmovedState(Subject& subject);
void unreadableTensors(Subject& subject);
void untrainedAdapter(Subject& subject);
void untrainedRows(Subject& subject);
void vocabularyMismatch(Subject& subject);
void wrapperPrefixes(Subject& subject);
void wrongShapes(Subject& subject);
void zeroMatrices(Subject& subject);

} // namespace wscope::checks
