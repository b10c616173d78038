"""Structure-adaptive filtering, local binarisation and robust fitting.

After Palenichka et al., "Adaptive Image Filtering and Segmentation Using Robust Estimation of Intensity".
"""
