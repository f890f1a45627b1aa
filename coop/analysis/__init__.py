"""What a run or a loop means: growth rates, feasibility, poles and margins."""
