"""`auto`: the tools, driven by a large reasoner or used in a fixed order for a small one."""

from agents.inquiry import Inquiry
from agents.question import Finding
from agents.strategies.auto.fixed import fixed_path
from agents.strategies.auto.loop import tool_loop


async def auto(inquiry: Inquiry) -> Finding:
    if not inquiry.scope:
        return Finding.nothing("unknown", "No ingested video is in the scope of the question.")
    plans = (await inquiry.team.reasoner.size()).plans
    return await (tool_loop if plans else fixed_path)(inquiry)
