"""The scenario that a Result keeps: one that names the law that ran, with the parameters that it ran with."""

from coop.control.interface import gives_commands, is_built_in
from coop.formats.python.given import given_classes
from coop.model.model import Model
from coop.scenario.control import ControllerSpec
from coop.scenario.scenario import Scenario


def scenario_as_run(model: Model, notes: list[str]) -> Scenario:
    """The model's scenario, with the law that ran. What a user should know of it is appended to `notes`."""
    scenario = model.team.scenario
    spec = scenario.controller
    law = model.law.__name__
    parameters = model.parameters.gains
    from_python = given_classes(scenario.origin.resources)
    unused = sorted(set(spec.model_extra or ()) - set(parameters))
    if unused and spec.type in from_python and not is_built_in(model.law):
        notes.append(f"the law {law} does not take the scenario's {', '.join(unused)}")
    for table in (spec, *(scenario.plant.effects or ())):
        if (given := from_python.get(table.type)) and given.note:
            notes.append(given.note)

    name = spec.type
    if not model.law_is_named:
        if gives_commands(model.law):
            notes.append(f"the law {law} is in no file, so the saved scenario needs a controller.type to run")
        name = f"<{law}, from Python>"
        parameters = spec.model_extra or {}
    common = {key: getattr(spec, key) for key in ControllerSpec.model_fields}
    controller = ControllerSpec.model_validate(common | {"type": name} | parameters)
    return scenario.model_copy(update={"controller": controller})
